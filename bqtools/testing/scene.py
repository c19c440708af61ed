"""Which tables a test gives, and which flows must be built from them for the flow under test."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from graphlib import TopologicalSorter

from bqtools.config.flow import Flow
from bqtools.config.ids import in_project
from bqtools.config.model import FlowConfig
from bqtools.config.unions import members_of
from bqtools.errors import ConfigError
from bqtools.library.shards import SUFFIX_PATTERN
from bqtools.testing.cases import Case, Given
from bqtools.testing.names import METADATA, ids_in, name_of, table_of
from bqtools.testing.results import FlowError
from bqtools.text import nearest
from bqtools.transform import Check


@dataclass(frozen=True, eq=False)
class Setting:
    """What tests need of a project, with one set of variables."""

    flows: Sequence[Flow]
    """Upstream first."""
    projects: tuple[str, ...]
    """Where a name with two parts may be."""
    moved: Mapping[str, str]
    """Each destination as the project file writes it, and as the target has it."""
    written: Mapping[str, FlowConfig]

    def with_flow(self, changed: Flow) -> "Setting":
        return replace(self, flows=[changed if flow.name == changed.name else flow for flow in self.flows])

    @cached_property
    def builders(self) -> dict[str, Flow]:
        return {str(flow.destination): flow for flow in self.flows}

    @cached_property
    def by_name(self) -> dict[str, Flow]:
        return {flow.name: flow for flow in self.flows}


@dataclass(frozen=True)
class Part:
    """One entry under `given`. Several may fill one sharded table."""

    given: Given
    head: str = ""
    """For shards: what its name adds to their prefix."""
    is_one_shard: bool = False


@dataclass
class Scene:
    flow: Flow
    tables: dict[str, list[Part]] = field(default_factory=dict)
    built: list[Flow] = field(default_factory=list)
    """The flows between those tables and the flow, upstream first."""
    checks: list[Check] = field(default_factory=list)
    """The assertions whose tables are all there."""
    skipped: dict[Check, str] = field(default_factory=dict)
    """The others, each with a table that it lacks."""

    @property
    def flows(self) -> list[Flow]:
        return [*self.built, self.flow]

    def written_ids(self) -> set[str]:
        queries = [(sql_of(flow), flow) for flow in self.flows] + [(check.sql, self.flow) for check in self.checks]
        return {id_ for sql, flow in queries for id_ in ids_in(sql, flow.destination.project)}

    def dated_tables(self, flow: Flow) -> set[str]:
        """The given tables from which a flow has its dates."""
        builders = {str(each.destination): each for each in self.built}
        seen: set[str] = set()
        waiting = _dated_inputs(flow)
        while waiting:
            if (table := waiting.pop()) not in seen:
                seen.add(table)
                waiting += _dated_inputs(builders[table]) if table in builders else []
        return seen & self.tables.keys()


def _dated_inputs(flow: Flow) -> list[str]:
    if not flow.is_dated:
        return tables_read(flow)
    assumed = flow.transform.assumed_sources if flow.transform else ()
    return [table_of(f"{id_}*") if id_.endswith("_") else id_ for id_ in flow.inputs if id_ not in assumed]


def sql_of(flow: Flow) -> str:
    return flow.transform.sql if flow.transform else ""


def reads_itself(flow: Flow) -> bool:
    return str(flow.destination) in ids_in(sql_of(flow), flow.destination.project)


def tables_read(flow: Flow, sql: str | None = None) -> list[str]:
    """By its transform, or by other SQL of the flow. Its own destination is left out."""
    try:
        ids = ids_in(sql or sql_of(flow), flow.destination.project)
    except FlowError as error:
        raise FlowError(f"{flow.name}: {error}") from error
    return [table for table in dict.fromkeys(map(table_of, ids)) if table != str(flow.destination)]


def set_scene(case: Case, flow: Flow, setting: Setting) -> Scene:
    if flow.transform is None:
        raise case.place.error(
            f"the transform of {flow.name} is the table function {flow.transform_id}, which lives only in BigQuery. "
            "To test it, move its SELECT into a .sql file of the project."
        )
    meanings = [list(_meanings(given, flow, setting)) for given in case.given]
    walk = _Walk(setting, {table for each in meanings for table, _ in each})
    scene = Scene(flow)
    # A union does not wait for a member, so a test need not give each.
    absent = {str(table) for _, table in members_of(flow) if walk.add([str(table)])}
    walk.given |= absent
    lack = walk.add(tables_read(flow))
    for check in (check for check in flow.transform.checks if check.enabled):
        if lacking := walk.add(tables_read(flow, check.sql)):
            scene.skipped[check] = lacking[0]
        else:
            scene.checks.append(check)
    scene.built = [setting.builders[table] for table in walk.order() if table not in walk.given]
    own = {str(each.destination) for each in scene.flows if reads_itself(each)}
    scene.tables = {table: [] for table in sorted(own | absent)}
    for given, options in zip(case.given, meanings, strict=True):
        table, part = next((option for option in options if option[0] in walk.seen | own), (None, None))
        if table is None or part is None:
            raise _not_read(given, flow, setting, walk.seen | own)
        parts = scene.tables.setdefault(table, [])
        if parts and not table.endswith("*"):
            raise given.place.error(f"`{given.table}` and `{parts[0].given.table}` are one table: give it once")
        parts.append(part)
    if lack:
        raise _not_given(case, flow, setting, lack)
    return scene


class _Walk:
    """Goes upstream until it meets a given table."""

    def __init__(self, setting: Setting, given: set[str]) -> None:
        self._builders, self.given = setting.builders, given
        self._needs: dict[str, list[str]] = {}
        self.seen: set[str] = set()

    def add(self, tables: list[str]) -> list[str] | None:
        """Take these in with all that they need. If a table is lacking, return the way to it instead."""
        needs: dict[str, list[str]] = {}
        lack, waiting = None, [[table] for table in reversed(tables)]
        while waiting:
            chain = waiting.pop()
            table, builder = chain[-1], self._builders.get(chain[-1])
            if table in needs:
                continue
            can_build = table not in self.given and builder is not None and builder.transform is not None
            needs[table] = tables_read(builder) if builder and can_build else []
            waiting += [[chain[0], other] for other in reversed(needs[table])]
            if not can_build and table not in self.given:
                lack = lack or chain
        self.seen.update(needs)
        if not lack:
            self._needs |= needs
        return lack

    def order(self) -> list[str]:
        return list(TopologicalSorter(self._needs).static_order())


def _meanings(given: Given, flow: Flow, setting: Setting) -> Iterator[tuple[str, Part]]:
    """The tables that a key under `given` may stand for, the likeliest first."""
    key = re.sub(r"\{\{\s*each\s*\}\}", str(flow.context.variables.get("each", "")), given.table)
    key = key.strip().replace("`", "")
    if key == "source" and flow.is_dated:
        ids = [name_of(flow.dated_context.source)]
    elif key in setting.by_name or key == "destination":
        ids = [str(setting.by_name.get(key, flow).destination)]
    else:
        ids = [in_project(key, project) for project in setting.projects]
    for written in ids:
        id_ = setting.moved.get(written) or re.sub(r"_$", "_*", written)
        table = table_of(id_)
        yield table, Part(given, id_[len(table) - 1 : -1] if table.endswith("*") else "")
        yield written, Part(given)
        if shard := re.search(rf"(?<=_){SUFFIX_PATTERN}$", id_):
            yield f"{id_[: shard.start()]}*", Part(given, shard[0], is_one_shard=True)


def key_for(table: str, flow: Flow, setting: Setting) -> str:
    """How a test would name a table."""
    if flow.is_dated and table == table_of(name_of(flow.dated_context.source)):
        return "source"
    if table in setting.builders:
        return setting.builders[table].name
    return re.sub(r"_\*$", "_", table.removeprefix(f"{setting.projects[0]}."))


def _not_read(given: Given, flow: Flow, setting: Setting, read: set[str]) -> ConfigError:
    if "." in given.table:
        project = "" if given.table.count(".") > 1 else f"{setting.projects[0]}."
        names = [table.removeprefix(project).removesuffix("*") for table in sorted(read)]
    else:
        names = [key_for(table, flow, setting) for table in sorted(read)]
        names += [setting.builders[table].name for table in sorted(read) if table in setting.builders]
    hint = nearest(given.table, list(dict.fromkeys(names)))
    return given.place.error(f"{flow.name} does not read `{given.table}`, given the test's other tables. {hint}")


def _not_given(case: Case, flow: Flow, setting: Setting, chain: list[str]) -> ConfigError:
    if METADATA.search(chain[-1]):
        return case.place.error(f"{flow.name} reads {chain[-1]}, and a test has no metadata to give it")
    first, last = (key_for(table, flow, setting) for table in (chain[0], chain[-1]))
    further = f", or `{last}`, from which it is built" if len(chain) > 1 else ""
    return case.place.error(
        f"{flow.name} reads {chain[0]}, which the test does not give. "
        f"Under `given`, add `{first}`{further}; [] is an empty table."
    )
