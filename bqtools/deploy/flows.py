"""Plan the datasets, tables and routines of one region's flows."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import partial
from itertools import groupby

from google.api_core.exceptions import BadRequest, Forbidden, NotFound
from google.cloud import bigquery

from bqtools.cloud.dry_runs import dry_run, fault_in
from bqtools.cloud.parallel import side_by_side
from bqtools.cloud.schemas import row_of_nulls
from bqtools.config.flow import Flow
from bqtools.config.site import Site
from bqtools.deploy.changes import Change, Estimate, Plan, Stage, Step, diff
from bqtools.deploy.live import Definition, LiveDataset
from bqtools.deploy.notes import carried_options, dates_note, schema_notes, table_options_note
from bqtools.deploy.probe import Probe
from bqtools.errors import BqtoolsError
from bqtools.files.tables import table_statements
from bqtools.library.ownership import is_marked
from bqtools.library.routines import deployed_id
from bqtools.sql import ResourceId, identifier, literal
from bqtools.sql.routine import Routine
from bqtools.transform import TransformRoutines, assertion_description

Changes = dict[ResourceId, Change]

# Wide enough for every source, and far enough from the calendar's ends for a window to be added.
_ALL_DATES = {"earliest_date": "1960-01-01", "latest_date": "2159-12-31"}


def datasets_of(flow: Flow) -> list[str]:
    """The datasets that a deploy of the flow may write to."""
    return [flow.destination.dataset_id, *([flow.source.dataset_id] if flow.sample else [])]


@dataclass(frozen=True)
class FlowPlanner:
    site: Site
    region: str
    datasets: Mapping[str, LiveDataset]
    probe: Probe
    check_unchanged: bool

    @property
    def client(self) -> bigquery.Client:
        return self.probe.client

    def plan(self, flows: Sequence[Flow]) -> Plan:
        depths: dict[str, int] = {}
        for flow in flows:
            depths[flow.name] = 1 + max((depths.get(name, 0) for name in flow.upstream), default=0)
        plans = {flow.name: self._inputs(flow) for flow in flows}
        for depth, level in groupby(sorted(flows, key=lambda f: depths[f.name]), key=lambda f: depths[f.name]):
            side_by_side(partial(self._plan_flow, plans, depth), level)
        plan = Plan()
        for part in plans.values():
            plan.extend(part)
        return plan

    def _exists(self, table: ResourceId) -> bool:
        return table.name in self.datasets[table.dataset_id].tables

    def _run(self, sql: str) -> Callable[[], object]:
        return partial(self.client.query_and_wait, sql)

    def _inputs(self, flow: Flow) -> Plan:
        """The tables that must exist before a transform can be created over them."""
        statements = table_statements(flow.destination) if flow.files else {}
        if flow.sample:
            statements = {flow.source: flow.sample.statement(flow.source)}
        plan = Plan()
        for wave, (table, statement) in enumerate(statements.items(), start=-len(statements)):
            if not self._exists(table) and str(table) not in self.probe.tables:
                self.probe.tables[str(table)] = flow.sample.sql if flow.sample else None
                detail = "sample data" if flow.sample else "empty"
                change = Change("create", "table", str(table), self.region, flow.name, detail=detail)
                plan.steps.append(Step(Stage.CREATE, self._run(statement), change, wave))
        return plan

    def _plan_flow(self, plans: dict[str, Plan], depth: int, flow: Flow) -> None:
        plan, routines = plans[flow.name], flow.routines()
        if routines and self._is_someone_elses(routines):
            plan.problems.append(
                f"{flow.name}: {flow.transform_id} exists and bqtools did not make it: rename or drop it, "
                "or name it as the flow's `transform`."
            )
            return
        changes = self._changes(flow, routines) if routines else {}
        is_new = not self._exists(flow.destination)
        is_edited = not is_new and flow.transform_id in changes
        if is_new:
            self.probe.tables[str(flow.destination)] = None
        if is_new or is_edited or self.check_unchanged:
            self._check_transform(plan, flow, routines, is_new=is_new, is_edited=is_edited)
        if routines:
            self._check_assertions(plan, flow, routines, changes)
        if is_new:
            plan.steps += self._steps_to_create(flow, routines, changes, depth)
        elif routines:
            plan.notes += self._options_notes(flow, routines.options)
            plan.steps += self._steps_to_replace(flow, routines, changes)
        if routines:
            plan.steps += self._steps_to_remove(flow, routines)

    def _live(self, routine: Routine) -> Definition | None:
        return self.datasets[routine.id.dataset_id].routines.get(routine.id.name)

    def _is_someone_elses(self, routines: TransformRoutines) -> bool:
        """An edit in the console may have dropped the transform's description, so its options vouch for it too."""
        transform, options = self._live(routines.transform), self._live(routines.options)
        if transform is None or is_marked(transform.description):
            return False
        return options is None or not is_marked(options.description)

    def _changes(self, flow: Flow, routines: TransformRoutines) -> Changes:
        dataset = self.datasets[flow.destination.dataset_id]
        changes = {}
        for routine in routines:
            if change := dataset.change_for(routine, self.region, flow.name):
                changes[routine.id] = change
        options = routines.options
        if options.id in changes and (live := self._live(options)):
            changes[options.id] = _with_readable_diff(changes[options.id], live, Definition.of_routine(options))
        return changes

    def _options_notes(self, flow: Flow, options: Routine) -> list[str]:
        live = self._live(options)
        return table_options_note(flow, live, Definition.of_routine(options)) if live else []

    def _writes(self, routines: Iterable[Routine], changes: Changes, stage: Stage, wave: int) -> list[Step]:
        changed = [routine for routine in routines if routine.id in changes]
        return [Step(stage, self._run(routine.ddl), changes[routine.id], wave) for routine in changed]

    def _steps_to_create(
        self, flow: Flow, routines: TransformRoutines | None, changes: Changes, depth: int
    ) -> list[Step]:
        """Three waves for each level of the chain: the transform, the table made from it, and what reads the table."""
        transform_wave, table_wave, assertion_wave = range(3 * depth, 3 * depth + 3)
        # A function that bqtools did not deploy does not carry the table's options.
        table_options = None if routines else flow.destination_table_options
        arguments = ", ".join(map(literal, [str(flow.transform_id), str(flow.destination), table_options]))
        call = f"CALL {identifier(deployed_id(flow.library, 'create_destination'))}({arguments})"
        change = Change("create", "table", str(flow.destination), self.region, flow.name, detail="empty")
        create_table = Step(Stage.CREATE, self._run(call), change, table_wave)
        if routines is None:
            return [create_table]
        return [
            *self._writes([routines.transform, routines.options], changes, Stage.CREATE, transform_wave),
            create_table,
            *self._writes(routines.assertions.values(), changes, Stage.CREATE, assertion_wave),
        ]

    def _steps_to_replace(self, flow: Flow, routines: TransformRoutines, changes: Changes) -> list[Step]:
        queries = [routines.transform, *routines.assertions.values()]
        return [
            *(Step(Stage.CHECK, partial(self._confirm, flow, query)) for query in queries if query.id in changes),
            *self._writes([routines.transform], changes, Stage.REPLACE, wave=0),
            *self._writes(routines.assertions.values(), changes, Stage.REPLACE, wave=1),
            # The options name the assertions, so they go last.
            *self._writes([routines.options], changes, Stage.REPLACE, wave=2),
        ]

    def _steps_to_remove(self, flow: Flow, routines: TransformRoutines) -> list[Step]:
        """The assertions that the flow no longer has."""
        dataset = self.datasets[flow.destination.dataset_id]
        description = assertion_description(flow.destination)
        live = {name for name, routine in dataset.routines.items() if routine.description == description}
        obsolete = live - {routine.id.name for routine in routines}
        return [dataset.removal(self.client, name, self.region, flow.name) for name in sorted(obsolete)]

    def _confirm(self, flow: Flow, routine: Routine) -> None:
        """Now that everything it reads exists, make sure that BigQuery will accept the very statement."""
        try:
            dry_run(self.client, routine.ddl)
        except (BadRequest, NotFound) as error:
            fault = fault_in(routine.ddl, error)
            raise BqtoolsError(
                f"{flow.name}: {routine.id} is broken: {fault}\nNo live transform was replaced."
            ) from error

    def _check_assertions(self, plan: Plan, flow: Flow, routines: TransformRoutines, changes: Changes) -> None:
        for check, routine in routines.assertions.items():
            if routine.id in changes and not plan.problems:
                self._check(plan, flow, f"assertion {check.name}", check.sql, routine)

    def _check_transform(
        self, plan: Plan, flow: Flow, routines: TransformRoutines | None, *, is_new: bool, is_edited: bool
    ) -> None:
        sql = flow.transform.sql if flow.transform else f"SELECT * FROM `{flow.transform_id}`(start_date, end_date)"
        job = self._check(plan, flow, "the transform", sql, routines.transform if routines else None, all_dates=is_new)
        if job and is_new:
            self.probe.tables[str(flow.destination)] = row_of_nulls(job.schema) if job.schema else None
            if unbuilt := self.probe.missing_tables(sql):
                plan.notes.append(f"{flow.name}: its first run can be priced once {unbuilt[0]} is built.")
            else:
                read = job.total_bytes_processed or 0
                plan.estimates.append(Estimate(flow.name, read, self.site.price(read)))
        if is_edited and not plan.problems:
            plan.notes += schema_notes(self.client, flow, job.schema) if job and job.schema else []
            plan.notes += dates_note(self.client, flow)

    def _check(
        self, plan: Plan, flow: Flow, what: str, sql: str, routine: Routine | None, *, all_dates: bool = False
    ) -> bigquery.QueryJob | None:
        first, last = (date.fromisoformat(flow.execution_options.get(k) or v) for k, v in _ALL_DATES.items())
        query = self.probe.query(sql, first, last if all_dates else first)
        if query is None:
            plan.notes.append(f"{flow.name}: {what} is checked during the deploy, once what it reads exists.")
            return None
        try:
            return self.probe.run(query)
        except (BadRequest, NotFound) as error:
            # A column named like an argument defeats the probe's literals; the CREATE statement has the last word.
            if routine is None or not self._is_accepted(routine):
                plan.problems.append(f"{flow.name}: {what} is broken: {fault_in(query, error)}{self._hint(flow)}")
            return None

    def _is_accepted(self, routine: Routine) -> bool:
        try:
            dry_run(self.client, routine.ddl)
        except (BadRequest, Forbidden, NotFound):  # An account that only plans may not create routines.
            return False
        return True

    def _hint(self, flow: Flow) -> str:
        for upstream in map(self.site.flow, flow.upstream):
            dataset = self.datasets.get(upstream.destination.dataset_id)
            routines = upstream.routines()
            if dataset is None or routines is None or upstream.destination.name not in dataset.tables:
                continue
            if dataset.change_for(routines.transform, self.region):
                return (
                    f"\n    If it needs a column that {upstream.name} is about to gain, deploy and run that flow first."
                )
        return ""


def _with_readable_diff(change: Change, live: Definition, wanted: Definition) -> Change:
    """Options are deployed as one long JSON literal; show them a key to a line."""
    before, after = carried_options(live), carried_options(wanted)
    if before is None or before == after:
        return change
    return replace(change, diff=diff(*(json.dumps(o, indent=2, ensure_ascii=False) for o in (before, after))))
