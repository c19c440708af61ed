"""Read the transforms of one region, over the project's tables as they will be."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from functools import partial
from typing import Any

from google.api_core.exceptions import BadRequest, Forbidden, MethodNotImplemented, NotFound
from google.cloud import bigquery

from bqtools.cloud.dry_runs import dry_run
from bqtools.cloud.schemas import type_of
from bqtools.config.flow import Flow
from bqtools.config.ids import lookups_by_table
from bqtools.config.site import Site
from bqtools.deploy.inputs.carried import carriers, execution_options_in
from bqtools.deploy.inputs.catalog import Catalog, Function, Table
from bqtools.deploy.inputs.facts import Reading
from bqtools.deploy.inputs.judge import Inputs, Judge
from bqtools.deploy.inputs.planned import made_source, planned_table, planned_view
from bqtools.deploy.inputs.reach import Gauge, Reaches, local_zone
from bqtools.deploy.inputs.reader import RANGE, Reader
from bqtools.deploy.inputs.undated import UndatedJudge
from bqtools.deploy.live_objects import LiveObjects
from bqtools.deploy.probe import Probe, call_of
from bqtools.library.options import merge
from bqtools.library.ownership import is_marked
from bqtools.sql import ResourceId


class Discovery:
    """Finds the inputs of one region's flows. It writes nothing and is billed nothing."""

    def __init__(self, site: Site, region: str, flows: Sequence[Flow] = (), live: LiveObjects | None = None) -> None:
        """`flows` are being deployed, and stand in for the project's. Any other view is read as it is live."""
        self.client: bigquery.Client = site.client(region)
        self.live = live or LiveObjects(self.client)
        self.catalog, self._gauge = Catalog(self.live, site.library(region)), Gauge(self.client)
        self._flows = {flow.name: flow for flow in (*site.flows, *flows)}
        self._positions = {name: position for position, name in enumerate(self._flows)}
        self._deployed = {flow.name for flow in flows}
        every = self._flows.values()
        self._builders = {flow.destination: flow for flow in every}
        self._made_sources = {flow.dated_context.source: flow for flow in every if flow.sample or flow.files}
        self._transforms = {
            flow.transform_id: Function(flow.transform_id, RANGE if flow.is_dated else (), flow.transform.sql)
            for flow in every
            if flow.transform
        }
        self._options_by_function: dict[ResourceId, list[dict[str, Any]]] = {}
        for flow in every:
            self._options_by_function.setdefault(flow.transform_id, []).append(flow.execution_options)
        self._tables: dict[ResourceId, Table] = {}

    def inputs(self, flow: Flow) -> Inputs | None:
        """None if its table function is missing or cannot be seen."""
        if (transform := self._transform(flow)) is None:
            return None
        self._plan_upstream(flow)
        if not flow.is_dated:
            declared = self._declared(flow)
            return UndatedJudge(flow, transform, declared, self._read(flow, transform, declared), self._gauge).inputs()
        behind = self._behind_source(flow, transform)
        if behind:
            flow = replace(flow, found_options={"definitions": {"behind": behind}})
        declared = self._declared(flow)
        reading = self._read(flow, transform, declared)
        stated = [declared, *self._options_by_function.get(flow.transform_id, [])]
        if not any("time_zone" in options for options in stated) and (zone := local_zone(reading)):
            declared = {**declared, "time_zone": zone}
        inputs = Judge(flow, transform, declared, reading, self._gauge).inputs()
        inputs.definitions |= {"behind": behind} if behind else {}
        return inputs

    def deploys(self, function: ResourceId) -> bool:
        """Whether it is the transform of one of the project's SQL files or models."""
        return function in self._transforms

    def _transform(self, flow: Flow) -> Function | None:
        function = self._transforms.get(flow.transform_id) or self.catalog.function(flow.transform_id)
        return function if function and function.sql else None

    def _declared(self, flow: Flow) -> dict[str, Any]:
        """The options to go by. For a function by id, only those on which all the flows that use it agree."""
        if flow.transform:
            listed = [each for each in flow.inputs if each not in flow.transform.assumed_sources]
            return {**flow.execution_options, "additional_sources": listed}
        own = self.catalog.function(carriers(flow.transform_id)[0])
        written = execution_options_in(own.sql) if own and not is_marked(own.description) else {}
        users = self._options_by_function.get(flow.transform_id, [])
        shared = {
            key: value for key, value in flow.execution_options.items() if all(u.get(key) == value for u in users)
        }
        lookups = [each for each in flow.lookups if all(each in lookups_by_table(u.get("lookups", [])) for u in users)]
        return {**merge(written, shared), "additional_sources": [], "lookups": [*written.get("lookups", []), *lookups]}

    def _behind_source(self, flow: Flow, transform: Function) -> dict[str, str]:
        """If its source is a view: the first table behind that which it reads by date, or else the first dated one."""
        view, declared = flow.named_source, self._declared(flow)
        if view.is_sharded or _has_own_dates(declared):
            return {}
        if (self._planned(view, (flow.destination,)) or self.catalog.table(view)).kind not in ("view", "materialized"):
            return {}
        reading = self._read(flow, transform, declared, through_source=True)
        scans = {scan: str(scan.table.id) for scan in reading.scans if scan.table and scan.table.is_dated}
        scans = {scan: name for scan, name in scans.items() if view in scan.views}
        if len(set(scans.values())) > 1:
            reaches = Reaches(self._gauge, reading.conditions, declared.get("time_zone", "UTC"))
            bounded = [scan for scan in scans if (reach := reaches.of_scan(scan)) and reach.is_bounded]
            scans = {scan: scans[scan] for scan in bounded or scans}
        # The state names its source, so the order of the view's joins must not move it.
        functions = filter(None, map(self.catalog.function, carriers(flow.transform_id))) if scans else ()
        before = [execution_options_in(each.sql).get("definitions", {}).get("behind", {}) for each in functions]
        names = [*(each.get(str(view)) for each in before), *scans.values()]
        return next(({str(view): name} for name in names if name and name in scans.values()), {})

    def _read(
        self,
        flow: Flow,
        transform: Function,
        declared: dict[str, Any],
        waiting: tuple[ResourceId, ...] = (),
        *,
        through_source: bool = False,
    ) -> Reading:
        waiting = (*waiting, flow.destination)
        whole = list(map(ResourceId.parse, lookups_by_table(declared.get("lookups", []))))
        sharded = [id_ for id_ in (*map(ResourceId.parse, flow.inputs), *whole) if id_.is_sharded]
        if flow.is_dated and not through_source:
            whole.append(flow.source)
        reader = Reader(self.catalog, partial(self._as_read_by, flow, waiting), self._transforms, sharded, whole)
        reading = reader.read(transform)
        for table in self._referenced(flow) if reading.unparsed else ():
            reader.add_unseen(table)
        return reading

    def _referenced(self, flow: Flow) -> list[ResourceId]:
        """The tables that a dry run says the transform reads."""
        sql = flow.transform.sql if flow.transform else call_of(flow.transform_id, is_dated=flow.is_dated)
        probe, today = Probe(self.client, {}, shared=self.live), date.today() if flow.is_dated else None
        try:
            tables = probe.run(probe.query(sql, today, today) or sql).referenced_tables
        except (BadRequest, Forbidden, MethodNotImplemented, NotFound):
            return []
        return [ResourceId(table.project, table.dataset_id, table.table_id.removesuffix("*")) for table in tables]

    def _plan_upstream(self, flow: Flow) -> None:
        """Work out the tables that it may read, upstream first, so that no reading waits for a chain of others."""
        unknown: set[str] = set()
        waiting = [*flow.upstream, *([flow.name] if flow.execution_options.get("previous_days") else [])]
        while waiting:
            other = self._flows[waiting.pop()]
            if other.name not in unknown and other.destination not in self._tables:
                unknown.add(other.name)
                waiting += other.upstream
        for name in sorted(unknown, key=self._positions.__getitem__):
            self._planned(self._flows[name].destination, ())

    def _as_read_by(self, reader: Flow, waiting: tuple[ResourceId, ...], id_: ResourceId) -> Table | None:
        """A refresh rewrites all of a table, so that has dates only for a flow that names it as a source."""
        table, builder = self._planned(id_, waiting), self._builders.get(id_)
        if table is None or builder is None or builder.kind != "table":
            return table
        assumed = reader.transform.assumed_sources if reader.transform else ()
        is_named = str(id_) in reader.inputs and str(id_) not in assumed
        return table if is_named else replace(table, is_dated=False, date_column=None)

    def _planned(self, id_: ResourceId, waiting: tuple[ResourceId, ...]) -> Table | None:
        """A table or view of this project, as it will be. `waiting` are those whose SQL is being read."""
        if id_ in self._tables:
            return self._tables[id_]
        if maker := self._made_sources.get(id_):
            table = made_source(self.catalog.table(id_), maker, partial(self._sample_columns, maker))
        elif (flow := self._builders.get(id_)) is None:
            return None
        elif flow.kind == "view":
            table = planned_view(self.catalog.table(id_), flow, is_deployed=flow.name in self._deployed)
        elif id_ in waiting or (transform := self._transform(flow)) is None:
            return planned_table(self.catalog.table(id_), flow, None)
        else:
            result = self._read(flow, transform, {}, waiting, through_source=True).result
            table = planned_table(self.catalog.table(id_), flow, result)
        return self._tables.setdefault(id_, table)

    def _sample_columns(self, flow: Flow) -> dict[str, str | None]:
        """Empty if the sample cannot be tried before the deploy."""
        assert flow.sample
        try:
            return {column.name: type_of(column) for column in dry_run(self.client, flow.sample.sql).schema or ()}
        except (BadRequest, Forbidden, NotFound):
            return {}


def _has_own_dates(options: dict[str, Any]) -> bool:
    """Such a flow takes no dates from its source, which may then be any table or view."""
    return options.get("execution_mode") == "date_range" and all(map(options.get, ("start_date", "end_date")))
