"""Plan the datasets, tables and routines of one region's flows."""

import json
from collections.abc import Callable, Mapping, Sequence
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
from bqtools.sql import ResourceId, identifier, literal
from bqtools.sql.routine import Routine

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
        plan, dataset = plans[flow.name], self.datasets[flow.destination.dataset_id]
        routines = flow.routines()
        changes = {r.id: change for r in routines if (change := dataset.change_for(r, self.region, flow.name))}
        if routines and routines[0].id.name in dataset.routines and not any(self._is_ours(r.id) for r in routines[:2]):
            plan.problems.append(
                f"{flow.name}: {flow.transform_id} exists and bqtools did not make it: rename or drop it, "
                "or name it as the flow's `transform`."
            )
            return
        is_new = not self._exists(flow.destination)
        if is_new:
            self.probe.tables[str(flow.destination)] = None
        is_edited = not is_new and flow.transform_id in changes
        if is_new or is_edited or self.check_unchanged:
            self._check_transform(plan, flow, is_new=is_new, is_edited=is_edited)
        for check, routine in zip(flow.transform.checks if flow.transform else (), routines[2:], strict=True):
            if routine.id in changes and not plan.problems:
                self._check(plan, flow, f"assertion {check.name}", check.sql, routine)
        if routines and routines[1].id in changes and (live := dataset.routines.get(routines[1].id.name)):
            wanted = Definition.of_routine(routines[1])
            changes[routines[1].id] = _with_readable_diff(changes[routines[1].id], live, wanted)
            plan.notes += [] if is_new else table_options_note(flow, live, wanted)
        plan.steps += self._steps(flow, changes, depth, is_new=is_new)
        obsolete = {
            name
            for name, live in dataset.routines.items()
            if live.description == f"An assertion on {flow.destination}. Managed by bqtools."
        }
        for name in sorted(obsolete - {routine.id.name for routine in routines}) if routines else ():
            plan.steps.append(dataset.removal(self.client, name, self.region, flow.name))

    def _is_ours(self, routine: ResourceId) -> bool:
        live = self.datasets[routine.dataset_id].routines.get(routine.name)
        return live is not None and live.description.endswith("Managed by bqtools.")

    def _steps(self, flow: Flow, changes: Mapping[ResourceId, Change], depth: int, *, is_new: bool) -> list[Step]:
        routines = flow.routines()
        writes = [(self._run(routine.ddl), changes.get(routine.id)) for routine in routines]
        if not is_new:
            # The options name the assertions, so they go last.
            ordered = [*writes[:1], *writes[2:], *writes[1:2]]
            checks = [r for r in (*routines[:1], *routines[2:]) if r.id in changes]
            return [
                *(Step(Stage.CHECK, partial(self._confirm, flow, routine)) for routine in checks),
                *(Step(Stage.REPLACE, run, change, wave) for wave, (run, change) in enumerate(ordered) if change),
            ]
        arguments = [
            str(flow.transform_id),
            str(flow.destination),
            None if routines else flow.destination_table_options,
        ]
        create = f"CALL {identifier(f'{flow.library}.create_destination')}({', '.join(map(literal, arguments))})"
        table = Change("create", "table", str(flow.destination), self.region, flow.name, detail="empty")
        waves: list[list[tuple[Callable[[], object], Change | None]]] = [
            writes[:2],
            [(self._run(create), table)],
            writes[2:],
        ]
        return [
            Step(Stage.CREATE, run, change, 3 * depth + number)
            for number, wave in enumerate(waves)
            for run, change in wave
            if change
        ]

    def _confirm(self, flow: Flow, routine: Routine) -> None:
        """Now that everything it reads exists, make sure that BigQuery will accept the very statement."""
        try:
            dry_run(self.client, routine.ddl)
        except (BadRequest, NotFound) as error:
            fault = fault_in(routine.ddl, error)
            raise BqtoolsError(
                f"{flow.name}: {routine.id} is broken: {fault}\nNo live transform was replaced."
            ) from error

    def _check_transform(self, plan: Plan, flow: Flow, *, is_new: bool, is_edited: bool) -> None:
        sql = flow.transform.sql if flow.transform else f"SELECT * FROM `{flow.transform_id}`(start_date, end_date)"
        job = self._check(plan, flow, "the transform", sql, next(iter(flow.routines()), None), all_dates=is_new)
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
            is_live = dataset and upstream.destination.name in dataset.tables
            if dataset and is_live and any(dataset.change_for(r, self.region) for r in upstream.routines()[:1]):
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
