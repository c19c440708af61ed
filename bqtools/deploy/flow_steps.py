"""The statements that create and replace flows, in an order in which BigQuery accepts each.

A routine can only be created over tables and columns that exist. So a flow that reads a column which this deploy adds
comes after the transform that gives it, and after the table has gained it.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

from google.api_core.exceptions import BadRequest, NotFound

from bqtools.cloud.dry_runs import fault_in
from bqtools.cloud.schemas import row_of_nulls
from bqtools.deploy.changes import ASSERTIONS, OPTIONS, Change, Stage, Step, diff
from bqtools.deploy.draft import Draft
from bqtools.deploy.live import LiveDataset
from bqtools.deploy.probe import Probe
from bqtools.deploy.table_options import lift_inherited_expiry
from bqtools.deploy.table_rules import Difference
from bqtools.deploy.views import create_view, passes_columns_on, update_view
from bqtools.errors import BqtoolsError
from bqtools.library.own_tables import PREFIX, state_table
from bqtools.library.ownership import marked
from bqtools.library.routines import deployed_id
from bqtools.sql import ResourceId, identifier, literal
from bqtools.sql.routine import Routine
from bqtools.transform import assertion_description, routine_id, table_function


def _waves(draft: Draft, first: int) -> tuple[int, int]:
    """Those of its transform and of its table, which takes its columns from the transform unless that reads them."""
    return (first + 1, first) if draft.reads_new_columns else (first, first + 1)


@dataclass(frozen=True)
class FlowSteps:
    probe: Probe
    datasets: Mapping[str, LiveDataset]

    def add_to(self, drafts: Sequence[Draft]) -> None:
        # The tables that are as their readers need them only after some live transform has been replaced.
        late: set[str] = set()
        for draft in sorted(drafts, key=lambda each: each.depth):
            waits = bool(draft.reads & late)
            draft.plan.steps += self._creation(draft, waits) if draft.is_new else self._replacement(draft, waits)
            draft.plan.steps += self._old_state(draft)
            if draft.gains_columns or draft.has_new_query or (waits and draft.is_new):
                late.add(draft.destination)
        for draft in drafts:
            draft.plan.steps += [*self._assertions(draft, late), *self._removals(draft)]

    def _writes(self, draft: Draft, routines: Iterable[Routine], stage: Stage, wave: int) -> list[Step]:
        return [
            Step(stage, partial(self.probe.client.query_and_wait, routine.ddl), draft.changes[routine.id], wave)
            for routine in routines
            if routine.id in draft.changes
        ]

    def _creation(self, draft: Draft, waits: bool) -> list[Step]:
        stage = Stage.REPLACE if waits else Stage.CREATE
        routines = [draft.routines.transform, draft.routines.options] if draft.routines else []
        change = draft.change("create", "" if draft.flow.kind == "view" else "empty")
        routine_wave, table_wave = _waves(draft, 2 * draft.depth)
        table = Step(stage, partial(self._create_table, draft), change, table_wave)
        return [*self._writes(draft, routines, stage, routine_wave), table]

    def _replacement(self, draft: Draft, waits: bool) -> list[Step]:
        steps: list[Step] = []
        routine_wave, table_wave = _waves(draft, 2 * draft.depth if waits else 0)
        if routines := draft.routines:
            if not (waits or draft.reads_new_columns):
                steps += self._confirmation(draft, routines.transform, draft.file_of())
            steps += self._writes(draft, [routines.transform], Stage.REPLACE, routine_wave)
            # The options name the assertions, so they go last.
            steps += self._writes(draft, [routines.options], Stage.REPLACE, OPTIONS)
        if draft.flow.kind == "view" and (change := self._view_change(draft)):
            update = partial(update_view, self.probe.client, draft.flow, draft.table_options)
            steps.append(Step(Stage.REPLACE, update, change, table_wave))
        if draft.gains_columns and (table := self.probe.live.table(draft.flow.destination)):
            added = Difference.between(table.schema, draft.columns or []).added
            change = draft.change("update", f"adds {', '.join(added)}")
            steps.append(Step(Stage.REPLACE, partial(self._extend_table, draft), change, table_wave))
        return steps

    def _view_change(self, draft: Draft) -> Change | None:
        view, sql = self.probe.live.table(draft.flow.destination), draft.flow.view_sql
        if view is None or not view.view_query:
            return None
        if view.view_query.strip() != sql:
            # The diff of its transform says the same, unless someone has edited the view by hand.
            is_shown = draft.flow.transform_id in draft.changes
            return draft.change("update", "its query", "" if is_shown else diff(view.view_query, sql))
        is_reached = passes_columns_on(sql) or any(name in self.probe.views for name in draft.reads)
        if is_reached and draft.columns and Difference.between(view.schema, draft.columns):
            return draft.change("update", "its columns")
        return None

    def _old_state(self, draft: Draft) -> list[Step]:
        """What another kind of flow recorded of a table that is now gone or empty."""
        state, flow = state_table(draft.flow.destination), draft.flow
        is_void = draft.changes_kind and (draft.is_new or flow.is_dated)
        if not is_void or state.name not in self.datasets[state.dataset_id].tables:
            return []
        change = Change("delete", "table", str(state), flow.region, flow.name, detail="the state of its former kind")
        return [Step(Stage.CREATE, partial(self.probe.client.delete_table, str(state), not_found_ok=True), change)]

    def _assertions(self, draft: Draft, late: set[str]) -> list[Step]:
        steps = []
        for check, routine in draft.routines.assertions.items() if draft.routines else ():
            if routine.id not in draft.changes:
                continue
            waits = bool(late and late & {draft.destination, *self.probe.reads(check.sql)})
            if not waits and not draft.is_new:
                steps += self._confirmation(draft, routine, draft.file_of(check))
            steps += self._writes(
                draft, [routine], Stage.CREATE if draft.is_new and not waits else Stage.REPLACE, ASSERTIONS
            )
        if steps and not (draft.is_new or draft.is_edited or draft.flow.model or draft.flow.kind == "view"):
            draft.note(f"an assertion sees only rows that are built. To check those that it has: {draft.full_run}.")
        return steps

    def _removals(self, draft: Draft) -> list[Step]:
        """The assertions that the flow no longer has."""
        if draft.routines is None:
            return []
        flow, dataset = draft.flow, self.datasets[draft.flow.destination.dataset_id]
        description = assertion_description(flow.destination)
        live = set(dataset.routines_described.get(description, ()))
        obsolete = live - {routine.id.name for routine in draft.routines}
        return [dataset.removal(self.probe.client, name, flow.region, flow.name) for name in sorted(obsolete)]

    def _call(self, draft: Draft, procedure: str, *more: object) -> None:
        with self._function_with_columns(draft) as function:
            arguments = ", ".join(map(literal, [str(function), draft.destination, *more]))
            call = f"CALL {identifier(deployed_id(draft.flow.library, procedure))}({arguments})"
            self.probe.client.query_and_wait(call)

    @contextmanager
    def _function_with_columns(self, draft: Draft) -> Iterator[ResourceId]:
        """Its transform, or if that cannot be created before the columns exist, a function that only returns them."""
        if not draft.reads_new_columns:
            yield draft.flow.transform_id
            return
        destination, client = draft.flow.destination, self.probe.client
        function = routine_id(destination.sibling(PREFIX + destination.name), "columns")
        description = marked(f"The columns of {destination}, while a deploy makes them.")
        client.query_and_wait(table_function(function, row_of_nulls(draft.columns or []), description).ddl)
        try:
            yield function
        finally:
            client.delete_routine(str(function), not_found_ok=True)

    def _create_table(self, draft: Draft) -> None:
        if draft.flow.kind == "view":
            create_view(self.probe.client, draft.flow, draft.table_options)
            return
        procedure = "create_destination" if draft.flow.is_dated else "create_whole_table"
        # Only a transform that bqtools has deployed carries the table's options.
        is_carried = draft.routines and not draft.reads_new_columns
        self._call(draft, procedure, None if is_carried else draft.flow.destination_table_options)
        lift_inherited_expiry(self.probe.client, draft.destination, draft.table_options)

    def _extend_table(self, draft: Draft) -> None:
        if draft.flow.is_dated:
            self._call(draft, "extend_destination", draft.policy, draft.table_options or None)
        else:
            self._call(draft, "create_whole_table", draft.table_options or None)

    def _confirmation(self, draft: Draft, routine: Routine, file: str | None) -> list[Step]:
        return [Step(Stage.CHECK, partial(self._confirm, draft, routine, file))] if routine.id in draft.changes else []

    def _confirm(self, draft: Draft, routine: Routine, file: str | None) -> None:
        """Now that everything it reads exists, make sure that BigQuery will accept the very statement."""
        try:
            self.probe.run(routine.ddl)
        except (BadRequest, NotFound) as error:
            problem = draft.problem(f"{routine.id} is broken: {fault_in(routine.ddl, error)}", file)
            raise BqtoolsError(f"{problem}\nNo live transform was replaced.") from error
