"""What flows that the project no longer has left behind, and its removal. No table or view of theirs is removed."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

from google.api_core.exceptions import Forbidden

from bqtools.cloud.parallel import side_by_side
from bqtools.cloud.tables import find_table
from bqtools.config.site import Site
from bqtools.deploy.changes import Change, Leftover, Plan, Stage, Step
from bqtools.deploy.dataset_list import DatasetList
from bqtools.deploy.identity import Identity
from bqtools.deploy.live import LiveDataset
from bqtools.deploy.live_objects import references
from bqtools.deploy.owners import Owner, owner_id, owners_in
from bqtools.library.own_tables import own_table, state_table
from bqtools.library.ownership import is_marked
from bqtools.sql import ResourceId, identifier
from bqtools.text import plural
from bqtools.transform import assertion_description, routine_id

# After the scheduled queries that call them. The owner goes last, so that the next deploy finds what is still there.
_ROUTINES, _STATE, _OWNER = 1, 2, 3


@dataclass(frozen=True)
class Leftovers:
    """Those of one region."""

    site: Site
    region: str
    prune: bool
    scheduled: Collection[str]
    """The tables that a scheduled query may still run after this deploy."""

    def plan(self, listed: DatasetList, known: Mapping[str, LiveDataset], written: Collection[str]) -> Plan:
        """`known` are the datasets that have been read with their tables, and `written` those of this deploy."""
        own = {flow.destination.dataset_id for flow in self.site.flows if flow.region == self.region}
        datasets = side_by_side(lambda id_: known.get(id_) or self._read(id_), sorted(own | listed.datasets))
        plan, in_use = Plan(), {*written, *listed.datasets}
        for dataset in filter(None, datasets):
            owners = {table: owner for table, owner in owners_in(dataset).items() if self._may_be_ours(owner)}
            removed = [table for table in owners if str(table) not in self._built]
            for part in side_by_side(partial(self._plan_one, dataset, owners), removed):
                plan.extend(part)
            if not owners and dataset.id not in own:
                in_use.discard(dataset.id)
        plan.steps += listed.steps(self.site.client(self.region), in_use)
        return plan

    def _read(self, dataset_id: str) -> LiveDataset | None:
        with suppress(Forbidden):
            return LiveDataset.read(self.site.client(self.region), dataset_id, tables=True)
        return None

    @cached_property
    def _identity(self) -> Identity:
        return Identity.of(self.site)

    def _may_be_ours(self, owner: Owner) -> bool:
        return (owner.project, owner.target) == (self._identity.project, self._identity.target)

    @cached_property
    def _built(self) -> set[str]:
        """By any flow of the project file, selected or not, in this target or another."""
        elsewhere = (table for tables in self.site.others.values() for table in tables.values())
        return {*(str(flow.destination) for flow in self.site.flows), *map(str, elsewhere)}

    @cached_property
    def _callers(self) -> dict[str, str]:
        """For each function that the project's flows call or name, one such flow."""
        callers: dict[str, str] = {}
        for flow in self.site.flows:
            texts = [flow.transform.sql, *(check.sql for check in flow.transform.checks)] if flow.transform else []
            called = [each.id for text in texts for each in references(text, flow.destination.project) if each.is_call]
            listed = flow.execution_options.get("assertions", [])
            assertions = [each if isinstance(each, str) else each["function"] for each in listed]
            found = flow.found_options.get("definitions", {}).get("functions", [])
            callers |= dict.fromkeys(map(str, [flow.transform_id, *called, *assertions, *found]), flow.name)
        return callers

    def _plan_one(self, dataset: LiveDataset, owners: Mapping[ResourceId, Owner], table: ResourceId) -> Plan:
        owner = owners[table]
        if owner.origin != self._identity.origin or not self._identity.is_distinct:
            return Plan()
        routines = list(_routines_of(dataset, table))
        state = [each for each in (state_table(table), own_table(table, "keys")) if each.name in dataset.tables]
        leftover = Leftover(str(table), owner.kind, [*map(str, routines), str(owner_id(table))], list(map(str, state)))
        plan = Plan(leftovers=[leftover])
        opening = f"No flow builds {table} any more"
        if obstacle := self._obstacle(dataset, table, routines):
            plan.notes.append(f"{opening}, but it cannot be pruned: {obstacle}.")
        elif self.prune:
            self._prune(plan, dataset, table, routines, state)
        else:
            left = plural(len(leftover.routines), "routine") + (" and its state" if state else "")
            plan.notes.append(f"{opening}. `bqtools deploy --prune` removes its {left}.{_what_stays(dataset, table)}")
        return plan

    def _obstacle(self, dataset: LiveDataset, table: ResourceId, routines: list[ResourceId]) -> str | None:
        if caller := next((self._callers[str(each)] for each in routines if str(each) in self._callers), None):
            return f"{caller} uses one of its routines"
        if str(table) in self.scheduled:
            return "a scheduled query still runs it. Deploy all flows"
        if any(own_table(table, role).name in dataset.tables for role in ("old", "staged")):
            return "a run stopped while it replaced the table. Bring the flow back, and run it once"
        return None

    def _prune(
        self, plan: Plan, dataset: LiveDataset, table: ResourceId, routines: list[ResourceId], state: list[ResourceId]
    ) -> None:
        client = self.site.client(self.region)

        def removal(kind: Any, id_: ResourceId, wave: int) -> Step:
            delete = client.delete_routine if kind == "routine" else client.delete_table
            change = Change("delete", kind, str(id_), self.region, table.name, detail="of a removed flow")
            return Step(Stage.REMOVE, partial(delete, str(id_), not_found_ok=True), change, wave)

        note = f"No flow builds {table} any more.{_what_stays(dataset, table)}"
        if table.name in dataset.tables and (count := self._dates_that_need_state(table)):
            state = []
            note += (
                f" So does its state, which alone knows that the source has only part of {plural(count, 'date')}. If "
                f"the flow will not come back, run DROP TABLE {identifier(state_table(table))}."
            )
        plan.notes.append(note)
        plan.steps += [removal("routine", each, _ROUTINES) for each in routines]
        plan.steps += [removal("table", each, _STATE) for each in state]
        plan.steps.append(removal("routine", owner_id(table), _OWNER))

    def _dates_that_need_state(self, table: ResourceId) -> int:
        """A flow that comes back adopts its table, and holds what the source lacks. It can miss a partial loss."""
        client = self.site.client(self.region)
        state = find_table(client, state_table(table))
        fields = [field for field in state.schema if field.name == "built_from"] if state else []
        records = [row[0] or [] for row in client.list_rows(state, selected_fields=fields)] if state and fields else []
        return sum(
            any(each["loss"] for each in inputs) and any(not each["loss"] or each["seen_rows"] for each in inputs)
            for inputs in records
        )


def _routines_of(dataset: LiveDataset, table: ResourceId) -> Iterator[ResourceId]:
    """Only those that bqtools made. An edit in the console may have dropped the transform's description."""
    pair = [
        each for each in (routine_id(table), routine_id(table, "transform_options")) if each.name in dataset.routines
    ]
    if any(is_marked(dataset.routines[each.name].description) for each in pair):
        yield from pair
    yield from map(table.sibling, sorted(dataset.routines_described.get(assertion_description(table), ())))


def _what_stays(dataset: LiveDataset, table: ResourceId) -> str:
    if table.name not in dataset.listed:
        return ""
    return f" The {'view' if dataset.listed[table.name].table_type == 'VIEW' else 'table'} stays."
