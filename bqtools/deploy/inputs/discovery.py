"""Read the transforms of one region, over the project's tables as they will be."""

from collections.abc import Sequence
from datetime import date
from typing import Any

from google.api_core.exceptions import BadRequest, Forbidden, MethodNotImplemented, NotFound
from google.cloud import bigquery

from bqtools.config.flow import Flow
from bqtools.config.ids import lookups_by_table
from bqtools.config.site import Site
from bqtools.deploy.inputs.carried import carriers, execution_options_in
from bqtools.deploy.inputs.catalog import Catalog, Function, Table
from bqtools.deploy.inputs.facts import Reading
from bqtools.deploy.inputs.judge import Inputs, Judge
from bqtools.deploy.inputs.planned import made_source, planned_table
from bqtools.deploy.inputs.reach import Gauge, local_zone
from bqtools.deploy.inputs.reader import RANGE, Reader
from bqtools.deploy.probe import Probe
from bqtools.library.options import merge
from bqtools.library.ownership import is_marked
from bqtools.sql import ResourceId, identifier


class Discovery:
    """Finds the inputs of one region's flows. It writes nothing and is billed nothing."""

    def __init__(self, site: Site, region: str, flows: Sequence[Flow] = ()) -> None:
        """`flows` stand in for the project's of the same names."""
        self.client: bigquery.Client = site.client(region)
        self.catalog, self._gauge = Catalog(self.client, site.library(region)), Gauge(self.client)
        self._flows = list({flow.name: flow for flow in (*site.flows, *flows)}.values())
        self._builders = {flow.destination: flow for flow in self._flows}
        self._made_sources = {flow.dated_context.source: flow for flow in self._flows if flow.sample or flow.files}
        self._transforms = {
            f.transform_id: Function(f.transform_id, RANGE, f.transform.sql) for f in self._flows if f.transform
        }
        self._tables: dict[ResourceId, Table] = {}

    def inputs(self, flow: Flow) -> Inputs | None:
        """None if its table function is missing or cannot be seen."""
        declared = self._declared(flow)
        if (transform := self._transform(flow)) is None:
            return None
        reading = self._read(flow, transform, declared, ())
        stated = [declared, *(each.execution_options for each in self._flows if each.transform_id == flow.transform_id)]
        if not any("time_zone" in options for options in stated) and (zone := local_zone(reading)):
            declared = {**declared, "time_zone": zone}
        return Judge(flow, transform, declared, reading, self._gauge).inputs()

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
        users = [each.execution_options for each in self._flows if each.transform_id == flow.transform_id]
        shared = {
            key: value for key, value in flow.execution_options.items() if all(u.get(key) == value for u in users)
        }
        lookups = [each for each in flow.lookups if all(each in lookups_by_table(u.get("lookups", [])) for u in users)]
        return {**merge(written, shared), "additional_sources": [], "lookups": [*written.get("lookups", []), *lookups]}

    def _read(
        self, flow: Flow, transform: Function, declared: dict[str, Any], waiting: tuple[ResourceId, ...]
    ) -> Reading:
        waiting = (*waiting, flow.destination)
        whole = [flow.source, *map(ResourceId.parse, lookups_by_table(declared.get("lookups", [])))]
        sharded = [id_ for id_ in (*map(ResourceId.parse, flow.inputs), *whole) if id_.is_sharded]
        reader = Reader(self.catalog, lambda id_: self._planned(id_, waiting), self._transforms, sharded, whole)
        reading = reader.read(transform)
        for table in self._referenced(flow) if reading.unparsed else ():
            reader.add_unseen(table)
        return reading

    def _referenced(self, flow: Flow) -> list[ResourceId]:
        """The tables that a dry run says the transform reads."""
        call = f"SELECT * FROM {identifier(flow.transform_id)}(start_date, end_date)"
        sql, probe, today = flow.transform.sql if flow.transform else call, Probe(self.client, {}), date.today()
        try:
            tables = probe.run(probe.query(sql, today, today) or sql).referenced_tables
        except (BadRequest, Forbidden, MethodNotImplemented, NotFound):
            return []
        return [ResourceId(table.project, table.dataset_id, table.table_id.removesuffix("*")) for table in tables]

    def _planned(self, id_: ResourceId, waiting: tuple[ResourceId, ...]) -> Table | None:
        """A table of this project, as it will be. `waiting` are those whose SQL is being read."""
        if id_ in self._made_sources:
            return made_source(self.catalog.table(id_), self._made_sources[id_])
        if (flow := self._builders.get(id_)) is None:
            return None
        if id_ not in self._tables:
            live, transform = self.catalog.table(id_), None if id_ in waiting else self._transform(flow)
            if transform is None:
                return planned_table(live, flow, None)
            self._tables[id_] = planned_table(live, flow, self._read(flow, transform, {}, waiting).result)
        return self._tables[id_]
