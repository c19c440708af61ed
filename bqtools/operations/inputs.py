"""What a flow reads, and which of the project's flows builds each of those tables."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from bqtools.config.flow import Flow
from bqtools.config.ids import lookups_by_table
from bqtools.config.site import Site

Role = Literal["files", "source", "lookup", "view", "function", "reads"]


@dataclass(frozen=True)
class Input:
    role: Role
    """`reads` is a table that the SQL names. Only a deploy can tell whether it is a source, a lookup or a view."""
    id: str
    """A table, a view, a function, or the url of files. The id of shards ends in `_`."""
    flow: str | None = None
    """The flow that builds it."""


class Links:
    def __init__(self, site: Site) -> None:
        self.flows = {flow.name: flow for flow in site.flows}
        self._builders = {str(flow.destination): flow.name for flow in site.flows}

    def inputs(self, flow: Flow, carried: Iterable[Mapping[str, Any]] = (), named: Iterable[str] = ()) -> list[Input]:
        """Each input once. `carried` are the options that a deploy wrote, and `named` the tables in the flow's SQL."""
        roles: dict[str, Role] = dict.fromkeys(flow.files.url if flow.files else (), "files")
        if flow.is_dated:
            roles[str(flow.named_source)] = "source"
        assumed = flow.transform.assumed_sources if flow.transform else ()
        declared = [(role, id_) for role, id_ in _listed(flow.execution_options) if id_ not in assumed]
        found = [pair for options in carried for pair in _listed(options)]
        for role, id_ in (*declared, *found):
            roles.setdefault(id_, role)
        for id_ in sorted([*assumed, *(str(self.flows[name].destination) for name in flow.upstream), *named]):
            roles.setdefault(id_, "reads")
        roles.pop(str(flow.destination), None)
        if flow.files:
            del roles[str(flow.named_source)]  # The table in which they land is bqtools' own.
        return [Input(role, id_, self._builders.get(id_)) for id_, role in roles.items()]


def _listed(options: Mapping[str, Any]) -> Iterator[tuple[Role, str]]:
    yield from (("source", table) for table in options.get("additional_sources", []))
    for table, lookup in lookups_by_table(options.get("lookups", [])).items():
        yield from (("lookup", each) for each in (table, *lookup.get("reads", [])))
    definitions = options.get("definitions", {})
    yield from (("source", table) for table in definitions.get("behind", {}).values())
    yield from (("view", view) for view in definitions.get("views", []))
    yield from (("function", function) for function in definitions.get("functions", []))
