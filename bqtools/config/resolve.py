"""Turn the flows of the project file into Flows: compiled, with their helpers, upstream first."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from bqtools.config.flow import Flow
from bqtools.config.ids import TABLE_KEYS, combined_lookups, lookups_by_table, with_ids
from bqtools.config.links import LinkError, linked
from bqtools.config.model import SampleSource
from bqtools.config.sql_files import SqlFiles
from bqtools.config.targets import Variant
from bqtools.errors import ConfigError
from bqtools.library import own_tables
from bqtools.library.options import merge
from bqtools.library.routines import dataset_name
from bqtools.sql import ResourceId
from bqtools.sql.scan import tables_named
from bqtools.transform import Check, FlowContext, Transform, UndatedContext, routine_id

# Of a flow's options, those that also bind the tables it keeps for itself.
_SHARED_WITH_HELPERS = ("max_source_gb", "max_rebuild_gb", "batch_days", "on_transform_change", "on_schema_change")


def resolve_flows(variant: Variant, folder: Path, variables: Mapping[str, Any]) -> tuple[Flow, ...]:
    resolver = _Resolver(variant, SqlFiles(folder, variant.destinations, variant.document.target), variables)
    flows = [flow for name in variant.config.flows for flow in resolver.flows(name)]
    _check_destinations(variant, flows)
    try:
        return linked(flows)
    except LinkError as error:
        raise variant.document.error(("flows", error.flow), error.reason) from None


class _Resolver:
    def __init__(self, variant: Variant, sql_files: SqlFiles, variables: Mapping[str, Any]) -> None:
        self.variant, self.sql_files, self.variables = variant, sql_files, variables
        self.config, self.target, self.error = variant.config, variant.target, variant.document.error
        self.models = {variant.destinations[name]: flow.model for name, flow in self.config.flows.items()}

    def flows(self, name: str) -> Iterator[Flow]:
        """The flow's helpers, then the flow."""
        written = self.config.flows[name]
        region = written.region or self.config.regions[0]
        if region not in self.config.regions:
            raise self.error(("flows", name, "region"), "the library is not deployed there: add it to `regions`")
        context = self._context(name, region)
        execution = with_ids(written.execution_options.given(), TABLE_KEYS, self._moved)
        transform = self._transform(name, context, execution)
        if transform is None:
            transform_id = self.variant.written_id(written.transform or "", ("flows", name, "transform"))
        else:
            transform_id = routine_id(context.destination)
        flow = Flow(
            name,
            region,
            context,
            transform_id,
            transform,
            execution,
            written.destination_table_options.given(),
            tags=tuple(written.tags),
            model=written.model,
            files=written.files,
            sample=self._sample(name, context),
            outputs=tuple(written.outputs) if self.target.outputs else (),
            schedule=written.schedule if self.target.schedule else None,
            states_schedule="schedule" in written.model_fields_set,
            sql_file=written.transform if written.is_sql_file else None,
            kind=written.kind,
        )
        if flow.is_dated:
            self._check_source_moves(flow)
        yield from self._with_helpers(flow)

    def _moved(self, table: str) -> str:
        return str(self.variant.moved(ResourceId.parse(table)))

    def _context(self, name: str, region: str) -> FlowContext | UndatedContext:
        written, destination = self.config.flows[name], self.variant.destinations[name]
        variables = {**self.config.variables, **written.variables, **self.target.variables, **self.variables}
        library = f"{self.variant.project}.{dataset_name(region, self.config.dataset_prefix)}"
        if written.kind != "incremental":
            return UndatedContext(library, destination, variables)
        if written.source is None:
            source = own_tables.raw_table(destination)
        else:
            source = self.variant.moved(self.variant.written_id(written.source, ("flows", name, "source")))
        return FlowContext(library, source, destination, variables, self.models.get(source))

    def _transform(
        self, name: str, context: FlowContext | UndatedContext, execution: dict[str, Any]
    ) -> Transform | None:
        written = self.config.flows[name]
        key = written.transform_key
        try:
            if not (written.is_sql_file or written.model is not None):
                return None
            if isinstance(context, UndatedContext):
                transform = Transform(self.sql_files.render(written.transform or "", context, {})[0], is_dated=False)
            elif written.model is not None:
                transform = written.model.compile(context)
            else:
                sql, referred = self.sql_files.render(written.transform or "", context, execution)
                declared = {str(context.source), *execution.get("additional_sources", [])}
                declared.update(lookups_by_table(execution.get("lookups", [])))
                assumed = tuple(table for table in dict.fromkeys(map(str, referred)) if table not in declared)
                options = {"additional_sources": list(assumed)} if assumed else {}
                transform = Transform(sql, options, assumed_sources=assumed)
            key, checks = "assertions", list(transform.checks)
            for assertion in written.assertions:
                sql, _ = self.sql_files.render(assertion.sql, context, execution)
                stem = routine_id(context.destination.sibling(Path(assertion.sql.replace("\\", "/")).stem), "").name
                checks.append(Check(f"assert_{stem[:-1]}", sql, assertion.on_failure))
            if len({check.name for check in checks}) < len(checks):
                raise ConfigError("two assertions have the same file name: rename one")
        except (ConfigError, ValueError) as error:
            raise self.error(("flows", name, key), str(error)) from error
        return replace(transform, checks=tuple(checks))

    def _sample(self, name: str, context: FlowContext | UndatedContext) -> SampleSource | None:
        sample = self.config.flows[name].sample_source
        try:
            return sample and sample.model_copy(update={"sql": self.sql_files.render(sample.sql, context, {})[0]})
        except ConfigError as error:
            raise self.error(("flows", name, "sample_source", "sql"), str(error)) from error

    def _check_source_moves(self, flow: Flow) -> None:
        """A flow that watched this target's table and read another's would never be current."""
        for name, written in self.variant.written_destinations.items():
            if written != flow.source == self.variant.destinations[name] and flow.transform:
                named = tables_named(flow.transform.sql)
                if str(written) in named and str(flow.source) not in named:
                    message = (
                        f"the SQL reads {written}, but this target's source is {flow.source}: write {{{{ source }}}}"
                    )
                    raise self.error(("flows", flow.name, "transform"), message)

    def _with_helpers(self, flow: Flow) -> Iterator[Flow]:
        transform = (flow.transform or Transform("")).pinned(flow.library)
        for helper in transform.helpers:
            yield from self._with_helpers(
                Flow(
                    f"{flow.name}.{helper.name}",
                    flow.region,
                    replace(flow.dated_context, source=helper.source, destination=helper.destination),
                    routine_id(helper.destination),
                    helper.transform,
                    {k: v for k, v in flow.execution_options.items() if k in _SHARED_WITH_HELPERS},
                    {k: v for k, v in flow.destination_table_options.items() if k == "kms_key_name"},
                    tags=flow.tags,
                    schedule=flow.schedule,
                    states_schedule=flow.states_schedule,
                    parent=flow.parent or flow.name,
                )
            )
        execution = _combined(transform.execution_options, flow.execution_options)
        if floor := self.target.earliest_date:
            execution["earliest_date"] = max(floor.isoformat(), execution.get("earliest_date") or "")
        table = merge(transform.destination_table_options, flow.destination_table_options)
        carrying = flow.transform and replace(transform, execution_options=execution, destination_table_options=table)
        yield replace(flow, transform=carrying, execution_options=execution, destination_table_options=table)


def _combined(needed: dict[str, Any], written: dict[str, Any]) -> dict[str, Any]:
    """The project file's options win, but cannot take away an input or a day of window that the transform reads."""
    combined = merge(needed, written)
    for key in needed.keys() & written.keys():
        if key in ("additional_sources", "assertions"):
            combined[key] = [*needed[key], *(item for item in written[key] if item not in needed[key])]
        elif key == "lookups":
            combined[key] = combined_lookups(needed[key], written[key])
        elif key in ("lookback_days", "lookahead_days"):
            combined[key] = max(needed[key], written[key])
    return combined


def _check_destinations(variant: Variant, flows: list[Flow]) -> None:
    sources = {ResourceId.parse(id_) for flow in flows for id_ in flow.inputs}
    wildcards = [source for source in sources if source.is_sharded]
    builders: dict[ResourceId, Flow] = {}
    regions = {flow.library: flow.region for flow in flows}
    for flow in flows:
        table = flow.destination
        wildcard = next((source for source in wildcards if str(table).startswith(str(source))), None)
        if builders.setdefault(table, flow) is not flow:
            problem = f"flow {builders[table].name} builds {table} too: give each flow a destination of its own"
        elif wildcard:
            problem = f"{table} would fall under the wildcard {wildcard}* and break it: choose another name or dataset"
        elif regions.setdefault(table.dataset_id, flow.region) != flow.region:
            problem = f"{table.dataset_id} is used in {regions[table.dataset_id]} too: give each region its own dataset"
        elif table.is_sharded:
            problem = "a destination is one partitioned table, and a final `_` means shards: remove it"
        elif own_tables.is_own(table) and not flow.parent:
            problem = f"names that start with {own_tables.PREFIX} are kept for bqtools' own tables: choose another"
        else:
            continue
        raise variant.document.error(("flows", flow.parent or flow.name, "destination"), problem)
