"""Find the date columns that built-in assertions and unions need, and check that a union's members fit together."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date
from graphlib import CycleError, TopologicalSorter

from google.api_core.exceptions import BadRequest, Forbidden, NotFound
from google.cloud import bigquery

from bqtools.cloud.parallel import side_by_side
from bqtools.cloud.schemas import row_of_nulls, type_of
from bqtools.config.date_columns import ARGUMENTS, DateColumn
from bqtools.config.fitting import needs_date_column, with_date_column
from bqtools.config.flow import Flow
from bqtools.config.site import Site
from bqtools.config.unions import UnionTransform, members_of
from bqtools.deploy.changes import Plan
from bqtools.deploy.live import LiveDataset
from bqtools.deploy.live_objects import LiveObjects
from bqtools.deploy.own_columns import UnknownColumnsError, own_columns
from bqtools.deploy.probe import Probe, call_of
from bqtools.deploy.table_rules import Columns, day_column
from bqtools.files.tables import declared_columns, table_statements
from bqtools.library.routines import render_library
from bqtools.sql import ResourceId

_ANY_DAY = date(2000, 1, 1)
_TIME_TYPES = ("DATE", "DATETIME", "TIMESTAMP")


def fit_flows(
    site: Site, flows: Sequence[Flow], datasets: Mapping[str, LiveDataset], before: Plan, live: LiveObjects
) -> tuple[Plan, list[Flow]]:
    """One region's flows, with their date columns in place. `before` has the changes to its library."""
    given = {flow.name: flow for flow in flows}
    deployed = {flow.destination for flow in flows}
    wanted = [flow for flow in flows if _needs_date(site, flow) or members_of(flow)]
    # An edit may make a member clash in a union that is not being deployed.
    wanted += [f for f in site.flows if f.name not in given and any(id_ in deployed for _, id_ in members_of(f))]
    if not wanted:
        return Plan(), list(flows)
    changed = {change.name for change in before.changes}
    pending = {str(routine.id): routine for routine in render_library(flows[0].library) if str(routine.id) in changed}
    fitter = _Fitter(site, given, datasets, Probe(live.client, pending, shared=live))
    fitter.fit(wanted)
    return fitter.plan, [fitter.flows[flow.name] for flow in flows]


def _needs_date(site: Site, flow: Flow) -> bool:
    return not flow.parent and needs_date_column(flow, site.config.flows[flow.name])


@dataclass
class _Fitter:
    site: Site
    flows: dict[str, Flow]
    """Those that are being deployed."""
    datasets: Mapping[str, LiveDataset]
    probe: Probe
    plan: Plan = field(default_factory=Plan)
    coming: dict[ResourceId, Columns] = field(default_factory=dict)
    """What the transforms return that are new or edited, or that read such a flow."""
    dates: dict[ResourceId, DateColumn | None] = field(default_factory=dict)

    def fit(self, wanted: Sequence[Flow]) -> None:
        reads = self._reads(wanted)
        for level in _levels(reads):
            side_by_side(lambda name: self._fit(self.flows[name], reads[name]), level)
        for flow in wanted:
            if flow.name not in self.flows and any(table in self.coming for _, table in members_of(flow)):
                self._check_members(flow)
        self.plan.problems.sort()

    def _reads(self, wanted: Sequence[Flow]) -> dict[str, list[str]]:
        """The wanted flows and all that they read, directly or not, among those that are being deployed."""
        builders = {str(flow.destination): name for name, flow in self.flows.items()}

        def read_by(flow: Flow) -> list[str]:
            return sorted({builders[id_] for id_ in self.probe.reads(_sql(flow)) if id_ in builders} - {flow.name})

        reads: dict[str, list[str]] = {}
        waiting = list(wanted)
        while waiting:
            found = dict(zip((flow.name for flow in waiting), side_by_side(read_by, waiting), strict=True))
            reads |= {name: upstream for name, upstream in found.items() if name in self.flows}
            waiting = [self.flows[name] for name in {name for each in found.values() for name in each} - reads.keys()]
        return reads

    def _fit(self, flow: Flow, upstream: list[str]) -> None:
        stated = DateColumn.stated(flow.destination_table_options)
        is_needed, is_sound = _needs_date(self.site, flow), self._check_members(flow)
        if is_needed and members_of(flow):
            known = [*(self._date_of(table) for _, table in members_of(flow)), stated]
            flow = self._with_date(flow, next(filter(None, known), None))
        if is_sound and (self._is_changing(flow) or any(self.flows[n].destination in self.coming for n in upstream)):
            self._foresee(flow)
        if flow.is_dated:
            table, stated = flow.destination, DateColumn.stated(flow.destination_table_options)
            self.dates[table] = _date_column(stated, self._live(table), self.coming.get(table))
        if is_needed and not members_of(flow):
            flow = self._with_date(flow, self.dates[flow.destination])
        self.flows[flow.name] = flow

    def _with_date(self, flow: Flow, column: DateColumn | None) -> Flow:
        if column is None:
            fix = "Mend what else is wrong here or upstream, or set partition_expression in destination_table_options"
            self._refuse(flow, f"its date column cannot be told yet. {fix}")
            return flow
        names = {each.name.lower() for _, table in members_of(flow) for each in self._columns(table)}
        hides_arguments = not names.isdisjoint(ARGUMENTS)
        return with_date_column(flow, self.site.config.flows[flow.name], column, hides_arguments=hides_arguments)

    def _is_changing(self, flow: Flow) -> bool:
        dataset, routines = self.datasets[flow.destination.dataset_id], flow.routines()
        if flow.destination.name not in dataset.tables or flow.kind == "view":
            return True
        return routines is not None and dataset.change_for(routines.transform, flow.region) is not None

    def _foresee(self, flow: Flow) -> None:
        """By a dry run. Whatever is wrong with the SQL is left for the checks that follow."""
        if flow.sample and self._live(flow.source) is None:
            self.probe.tables[str(flow.source)] = flow.sample.sql
        for table, statement in table_statements(flow.destination).items() if flow.files else ():
            self.probe.tables[str(table)] = declared_columns(statement)
        if flow.execution_options.get("previous_days"):
            with suppress(UnknownColumnsError):
                own = own_columns(
                    self.probe, _sql(flow), flow.destination, _ANY_DAY, live=self._columns(flow.destination)
                )
                self.probe.tables[str(flow.destination)] = row_of_nulls(own)
        day = _ANY_DAY if flow.is_dated else None
        with suppress(BadRequest, Forbidden, NotFound):
            if query := self.probe.query(_sql(flow), day, day):
                columns = self.coming[flow.destination] = self.probe.run(query).schema or []
                self.probe.tables[str(flow.destination)] = row_of_nulls(columns)

    def _live(self, table: ResourceId) -> bigquery.Table | None:
        return self.probe.live.visible_table(table)

    def _columns(self, table: ResourceId) -> Columns:
        """As they will be. A dated table keeps a column that its transform has dropped."""
        live = self._live(table)
        if table in self.coming and table not in self.dates:
            return self.coming[table]
        both = (*(live.schema if live else ()), *self.coming.get(table, ()))
        return list({column.name.lower(): column for column in both}.values())

    def _date_of(self, table: ResourceId) -> DateColumn | None:
        return self.dates[table] if table in self.dates else _date_column(None, self._live(table), None)

    def _check_members(self, flow: Flow) -> bool:
        if not isinstance(union := flow.transform, UnionTransform):
            return True
        columns = {table: self._columns(table) for _, table in union.members}
        problems = list(_clashes(columns, union.column))
        if flow.is_dated:
            stated = self.site.config.flows[flow.name].destination_table_options.given()
            dates = {flow.destination: DateColumn.stated(stated), **{table: self._date_of(table) for table in columns}}
            problems += _date_problems({table: column.name for table, column in dates.items() if column})
        for problem in problems:
            self._refuse(flow, problem)
        return not problems

    def _refuse(self, flow: Flow, problem: str) -> None:
        self.plan.problems.append(f"{flow.name}: {problem}.")


def _sql(flow: Flow) -> str:
    return flow.transform.sql if flow.transform else call_of(flow.transform_id, is_dated=flow.is_dated)


def _levels(reads: Mapping[str, list[str]]) -> Iterator[list[str]]:
    """Upstream first. A cycle is reported later, so here its flows just come last."""
    sorter, left = TopologicalSorter(reads), set(reads)
    with suppress(CycleError):
        sorter.prepare()
    while level := list(sorter.get_ready()):
        yield level
        sorter.done(*level)
        left.difference_update(level)
    yield sorted(left)


def _date_column(stated: DateColumn | None, live: bigquery.Table | None, coming: Columns | None) -> DateColumn | None:
    """As a run chooses it: the stated one, else the live table's, else the transform's only DATE column."""
    name = stated.name if stated else live and day_column(live)
    if not name:
        dates = [column.name for column in coming or (live.schema if live else ()) if type_of(column) == "DATE"]
        return DateColumn(dates[0]) if len(dates) == 1 else None
    found = [each for each in (*(live.schema if live else ()), *(coming or ())) if each.name.lower() == name.lower()]
    if not found:
        return stated
    # While a change of its type waits for a `full` run, the SQL must suit both tables.
    types = {type_of(column) for column in found}
    return DateColumn(found[0].name, types.pop() if len(types) == 1 and types <= set(_TIME_TYPES) else None)


def _clashes(members: Mapping[ResourceId, Columns], label: str | None) -> Iterator[str]:
    """BigQuery would turn INT64 into FLOAT64 and match the fields of structs by position, so only equal types pass."""
    first: dict[str, tuple[ResourceId, str]] = {}
    told: set[str] = set()
    for table, columns in members.items():
        for column in columns:
            name, kind = column.name.lower(), type_of(column)
            other, other_kind = first.setdefault(name, (table, kind))
            if name in told:
                continue
            if label and name == label.lower():
                told.add(name)
                yield f"{table} has a column `{column.name}` already: give the union's `column` another name"
            elif kind.lower() != other_kind.lower():
                told.add(name)
                yield (
                    f"the column `{column.name}` is {other_kind} in {other}, but {kind} in {table}. Give it one type "
                    "in the members' SQL, or another name in one of them"
                )


def _date_problems(names: Mapping[ResourceId, str]) -> Iterator[str]:
    tables = {name.lower(): table for table, name in reversed(list(names.items()))}
    if len(tables) > 1:
        partitioned = " and ".join(f"{table} on `{names[table]}`" for table in sorted(tables.values(), key=str))
        yield f"a union and its members need one date column, but they are partitioned: {partitioned}. Rename one"
