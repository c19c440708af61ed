"""Which project a destination belongs to, and which table options that project has set.

Both stand in a function beside the table. That outlives a swap, costs no request of its own, and serves a flow whose
transform bqtools did not deploy.
"""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import lru_cache
from typing import Any

from bqtools.config.flow import Flow
from bqtools.config.site import Site
from bqtools.deploy.draft import Draft
from bqtools.deploy.identity import Identity
from bqtools.deploy.live import Definition, LiveDataset, carried_options
from bqtools.deploy.live_objects import LiveObjects
from bqtools.library.own_tables import PREFIX
from bqtools.library.ownership import is_marked, marked
from bqtools.sql import ResourceId, identifier
from bqtools.sql.routine import Routine
from bqtools.transform import options_function, routine_id


def owner_id(destination: ResourceId) -> ResourceId:
    return routine_id(destination.sibling(PREFIX + destination.name), "owner")


@dataclass(frozen=True)
class Owner:
    project: str | None
    """The project's `name`. With `target` and `origin`, it is the identity of the last deploy."""
    table_options: Mapping[str, Any]
    kind: str = "incremental"
    target: str | None = None
    origin: str | None = None
    destination: str | None = None

    @classmethod
    def of(cls, function: Definition | None) -> "Owner | None":
        record = function and carried_options(function)
        if not record:
            return None
        more = {key: record[key] for key in ("kind", "target", "origin", "destination") if key in record}
        return cls(record.get("project"), record.get("destination_table_options") or {}, **more)

    @classmethod
    def after_deploy(cls, site: Site, flow: Flow, before: "Owner | None") -> "Owner":
        """The checkouts of a project with no name do not take the table from each other."""
        identity = Identity.of(site)
        origin = identity.origin and ((before and before.origin) or identity.origin)
        options = flow.destination_table_options
        return cls(identity.project, options, flow.kind, identity.target, origin, str(flow.destination))

    def routine(self, destination: ResourceId) -> Routine:
        record = asdict(self)
        record["destination_table_options"] = record.pop("table_options")
        return options_function(owner_id(destination), record, marked(f"The project that {destination} belongs to."))


def owners_in(dataset: LiveDataset) -> dict[ResourceId, Owner]:
    """By table. A copy of the function, under another name or in another dataset, speaks for none."""
    owners = {}
    for name, function in sorted(dataset.routines.items()):
        if name.startswith(PREFIX) and (owner := Owner.of(function)) and owner.destination:
            table = ResourceId.parse(owner.destination)
            if str(owner_id(table)) == f"{dataset.id}.{name}":
                owners[table] = owner
    return owners


def rival_problem(site: Site, flow: Flow, owner: Owner | None) -> str | None:
    if owner is None or owner.project in (None, site.config.name):
        return None
    return (
        f"{flow.destination} belongs to the project `{owner.project}`. If that is this project, set `name: "
        f"{owner.project}`. To hand the table over, remove its flow from that project and deploy there, then run "
        f"DROP FUNCTION {identifier(owner_id(flow.destination))}."
    )


@lru_cache(maxsize=8)
def _built(site: Site) -> set[str]:
    """What the file names as a destination is another target's table, if it is not this one's."""
    written = {flow.destination for flow in site.config.flows.values()}
    return {*(str(flow.destination) for flow in site.flows), *written, *(f"{site.id}.{name}" for name in written)}


def note_lost_upstream(draft: Draft, datasets: Mapping[str, LiveDataset], live: LiveObjects | None) -> None:
    """Say which of the tables that it reads this project has stopped building. With `live`, in any dataset."""

    def definition(function: ResourceId) -> Definition | None:
        if function.dataset_id in datasets:
            return datasets[function.dataset_id].routines.get(function.name)
        routine = live and live.dataset(function.dataset_id) and live.routine(function)
        return Definition.of_resource(routine.to_api_repr()) if routine else None

    site = draft.site
    built = _built(site)
    for table in map(ResourceId.parse, sorted({*draft.flow.inputs, *draft.reads} - built)):
        if table.is_sharded:
            continue
        owner = Owner.of(definition(owner_id(table)))
        if owner and owner.project:
            if owner.project == site.config.name:
                draft.note(f"it loses its upstream: no flow builds {table} any more, so that gets no new dates.")
        elif owner or ((transform := definition(routine_id(table))) and is_marked(transform.description)):
            draft.note(
                f"it may have lost its upstream: a flow built {table}, but none of this project does. Unless another "
                "project runs that flow, the table gets no new dates."
            )
