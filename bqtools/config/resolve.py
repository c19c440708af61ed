"""Turn the flows of the project file into Flows: compiled, with their helpers, upstream first."""

from collections import ChainMap
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from bqtools.config import assertions, unions
from bqtools.config.fitting import with_stated_date_columns
from bqtools.config.flow import Flow
from bqtools.config.ids import TABLE_KEYS, combined_lookups, lookups_by_table, with_ids
from bqtools.config.links import LinkError, linked
from bqtools.config.model import AssertionConfig, SampleSource
from bqtools.config.sql_files import SqlFiles
from bqtools.config.targets import Variant
from bqtools.errors import ConfigError
from bqtools.library import own_tables
from bqtools.library.days import day_text, parse_day
from bqtools.library.options import merge
from bqtools.library.routines import dataset_name
from bqtools.sql import ResourceId
from bqtools.sql.scan import tables_named
from bqtools.transform import Check, FlowContext, Transform, UndatedContext, routine_id

# Of a flow's options, those that also bind the tables it keeps for itself.
_SHARED_WITH_HELPERS = (
    "max_source_gb",
    "max_rebuild_gb",
    "max_overrun",
    "batch_days",
    "on_transform_change",
    "on_schema_change",
)


Elsewhere = Mapping[str, Mapping[str, ResourceId]]
"""By flow, the other flows whose tables it reads from another target, and where."""


def resolve_flows(
    variant: Variant, folder: Path, variables: Mapping[str, Any], elsewhere: Elsewhere
) -> tuple[Flow, ...]:
    sql_files, flows = SqlFiles(folder, variant.document.target), list[Flow]()
    for name in variant.config.flows:
        tables = ChainMap(elsewhere.get(name, {}), variant.destinations)  # type: ignore[arg-type]
        flows += _Resolver(variant, sql_files, variables, name, tables).flows()
    _check_destinations(variant, flows)
    try:
        return with_stated_date_columns(linked(flows), variant.config.flows)
    except LinkError as error:
        raise variant.document.error(("flows", error.flow), error.reason) from None


class _Resolver:
    """Resolves one flow. `tables` are where it reads each flow's table, and `variables` those of the command line."""

    def __init__(
        self,
        variant: Variant,
        sql_files: SqlFiles,
        variables: Mapping[str, Any],
        name: str,
        tables: Mapping[str, ResourceId],
    ) -> None:
        self.variant, self.sql_files, self.variables = variant, sql_files, variables
        self.config, self.target = variant.config, variant.target
        self.name, self.written, self.tables = name, variant.config.flows[name], tables
        self.entry = variant.entries.get(name)

    def flows(self) -> Iterator[Flow]:
        """The flow's helpers, then the flow."""
        written = self.written
        region = written.region or self.config.regions[0]
        if region not in self.config.regions:
            raise self._error("the library is not deployed there: add it to `regions`", "region")
        members = self._members()
        context = self._context(region, members)
        execution = with_ids(written.given_options, TABLE_KEYS, lambda id_: str(self._moved(ResourceId.parse(id_))))
        transform = self._transform(context, execution, members)
        if transform is None:
            transform_id = self.variant.written_id(written.transform or "", ("flows", self.name, "transform"))
        else:
            transform_id = routine_id(context.destination)
        flow = Flow(
            self.name,
            region,
            context,
            transform_id,
            transform,
            execution,
            written.destination_table_options.given(),
            tags=tuple(dict.fromkeys([*written.tags, *([self.entry.name] if self.entry else [])])),
            model=written.model,
            files=written.files,
            sample=self._sample(context),
            outputs=tuple(written.outputs) if self.target.outputs else (),
            schedule=written.schedule if self.target.schedule else None,
            states_schedule="schedule" in written.model_fields_set,
            sql_file=written.transform if written.is_sql_file else None,
            kind=written.kind,
        )
        self._check_source_moves(flow)
        yield from self._with_helpers(flow)

    def _error(self, message: str, *keys: str | int) -> ConfigError:
        return self.variant.document.error(("flows", self.name, *keys), message)

    def _moved(self, table: ResourceId) -> ResourceId:
        """A flow's destination moves with the target, and any other table stays."""
        return self.tables[self.variant.builders[table]] if table in self.variant.builders else table

    def _members(self) -> unions.Members:
        try:
            names = unions.member_names(self.name, self.config.flows) if self.written.union else []
        except ConfigError as error:
            raise self._error(str(error), "union", "flows") from None
        entries = self.variant.entries
        return tuple((entries[name].name if name in entries else name, self.tables[name]) for name in names)

    @cached_property
    def _written_source(self) -> ResourceId | None:
        source = self.written.source
        if source is None:
            return None
        named = self.variant.written_destinations.get(source)
        return named or self.variant.written_id(source, ("flows", self.name, "source"))

    @property
    def _source_flow(self) -> str | None:
        return self.variant.builders.get(self._written_source) if self._written_source else None

    def _context(self, region: str, members: unions.Members) -> FlowContext | UndatedContext:
        written, destination = self.written, self.variant.destinations[self.name]
        variables = {**self.config.variables, **written.variables, **self.target.variables, **self.variables}
        variables |= self.entry.variables if self.entry else {}
        library = f"{self.variant.project}.{dataset_name(region, self.config.dataset_prefix)}"
        if written.kind != "incremental":
            return UndatedContext(library, destination, variables)
        if self._written_source:
            source = self._moved(self._written_source)
        else:
            source = members[0][1] if members else own_tables.raw_table(destination)
        upstream = self.config.flows[self._source_flow].model if self._source_flow else None
        return FlowContext(library, source, destination, variables, upstream)

    def _transform(
        self, context: FlowContext | UndatedContext, execution: dict[str, Any], members: unions.Members
    ) -> Transform | None:
        written = self.written
        try:
            if written.union:
                transform = unions.transform(members, written.union.column, is_dated=written.kind == "incremental")
            elif written.model is not None and isinstance(context, FlowContext):
                transform = written.model.compile(context)
            elif written.is_sql_file:
                transform = self._sql_transform(context, execution)
            else:
                return None
        except (ConfigError, ValueError) as error:
            raise self._error(str(error), written.transform_key) from error
        checks = {check.name: check for check in transform.checks}
        for index, assertion in enumerate(written.assertions):
            try:
                check = self._check(assertion, context, execution, checks)
            except (ConfigError, ValueError) as error:
                raise self._error(str(error), "assertions", index) from error
            checks[check.name] = check
        return replace(transform, checks=tuple(checks.values()))

    def _sql_transform(self, context: FlowContext | UndatedContext, execution: dict[str, Any]) -> Transform:
        sql, referred = self.sql_files.render(self.written.transform or "", context, execution, self.tables)
        if isinstance(context, UndatedContext):
            return Transform(sql, is_dated=False)
        declared = {str(context.source), str(context.destination), *execution.get("additional_sources", [])}
        declared.update(lookups_by_table(execution.get("lookups", [])))
        dated = (str(self.tables[name]) for name in referred if self.config.flows[name].kind == "incremental")
        assumed = tuple(table for table in dict.fromkeys(dated) if table not in declared)
        return Transform(sql, {"additional_sources": list(assumed)} if assumed else {}, assumed_sources=assumed)

    def _check(
        self,
        assertion: AssertionConfig,
        context: FlowContext | UndatedContext,
        execution: dict[str, Any],
        taken: Collection[str],
    ) -> Check:
        table = context.destination
        if assertion.sql is None:
            if isinstance(context, FlowContext):
                sql = assertions.dated_sql(assertion, table, None)
            else:
                sql = assertions.whole_sql(assertion, table, self.written.destination_table_options)
            return Check(assertions.check_name(assertion, taken), sql, assertion.on_failure)
        sql, _ = self.sql_files.render(assertion.sql, context, execution, self.tables)
        stem = routine_id(table.sibling(Path(assertion.sql.replace("\\", "/")).stem), "").name
        if (name := f"assert_{stem[:-1]}") in taken:
            raise ConfigError("two assertions have the same file name: rename one")
        return Check(name, sql, assertion.on_failure)

    def _sample(self, context: FlowContext | UndatedContext) -> SampleSource | None:
        sample, source = self.written.sample_source, self._source_flow
        # A table that is read from another target is never written.
        if sample is None or (source and self.tables[source] != self.variant.destinations[source]):
            return None
        try:
            return sample.model_copy(update={"sql": self.sql_files.render(sample.sql, context, {}, self.tables)[0]})
        except ConfigError as error:
            raise self._error(str(error), "sample_source", "sql") from error

    def _check_source_moves(self, flow: Flow) -> None:
        """A flow that watched this target's table and read another's would never be current."""
        if self._source_flow and flow.transform and (written := self._written_source) != flow.source:
            named = tables_named(flow.transform.sql)
            if str(written) in named and str(flow.source) not in named:
                message = f"the SQL reads {written}, but this target's source is {flow.source}: write {{{{ source }}}}"
                raise self._error(message, "transform")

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
        if flow.is_dated and (floor := self.target.earliest_date):
            own = execution.get("earliest_date")
            execution["earliest_date"] = day_text(max(floor, parse_day(own)) if own else floor)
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
    wildcards = {id_ for flow in flows for id_ in flow.inputs if id_.endswith("_")}
    builders: dict[ResourceId, Flow] = {}
    regions = {flow.library: flow.region for flow in flows}
    for flow in flows:
        table = flow.destination
        prefixes = (str(table)[: end + 1] for end, letter in enumerate(str(table)) if letter == "_")
        wildcard = next((prefix for prefix in prefixes if prefix in wildcards), None)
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
