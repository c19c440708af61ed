"""Find, before anything is written, what would stop a flow's deploy or its next run."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from google.api_core.exceptions import BadRequest, Forbidden, NotFound
from google.cloud import bigquery
from pydantic import ValidationError, model_validator

from bqtools.cloud.client import location_of
from bqtools.cloud.explain import message_of
from bqtools.deploy.draft import Draft
from bqtools.deploy.probe import Probe
from bqtools.deploy.table_rules import (
    Columns,
    Difference,
    any_partition_problem,
    day_column,
    description_problems,
    name_problems,
    option_problems,
    partition_problem,
    planned_partitioning,
)
from bqtools.library.options import DestinationTableOptions, ExecutionOptions, Options, merge
from bqtools.library.own_tables import state_table
from bqtools.library.ownership import is_marked
from bqtools.library.routines import deployed_id
from bqtools.library.shards import Shard
from bqtools.sql import ResourceId, identifier, literal

_FLOWS_A_QUERY = 100


class _CarriedExecution(ExecutionOptions):
    """As the library reads them: a null is not given, and a time zone may be an offset."""

    time_zone: str = "UTC"

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, given: object) -> object:
        return {key: value for key, value in given.items() if value is not None} if isinstance(given, dict) else given


class _Carried(Options):
    execution_options: _CarriedExecution | None = None
    destination_table_options: DestinationTableOptions | None = None


def take_carried_options(probe: Probe, draft: Draft) -> None:
    """A function that is given by id may have a `<transform>_options` of its own."""
    function = draft.flow.transform_id.sibling(f"{draft.flow.transform_id.name}_options")
    if draft.flow.transform or (routine := probe.live.routine(function)) is None:
        return
    try:
        [[text]] = probe.client.query_and_wait(f"SELECT TO_JSON_STRING({identifier(function)}())")
        carried = _Carried.model_validate_json(text).given()
    except (BadRequest, ValidationError) as error:
        if draft.is_audited:
            draft.refuse(f"{function}() does not give valid options: {_fault(error)}")
        return
    execution = carried.get("execution_options") or {}
    if is_marked(routine.description or ""):
        # The last deploy found these, and this one has found them anew.
        execution = {key: value for key, value in execution.items() if key not in ("additional_sources", "lookups")}
    draft.execution_options = merge(execution, draft.execution_options)
    draft.table_options = merge(carried.get("destination_table_options") or {}, draft.table_options)


def _fault(error: BadRequest | ValidationError) -> str:
    if isinstance(error, BadRequest):
        return message_of(error)
    return "; ".join(f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors())


def check_options(probe: Probe, drafts: Sequence[Draft]) -> None:
    """Ask the library's own rules, in queries that read no table. BigQuery takes a megabyte of SQL at a time."""
    for first in range(0, len(drafts), _FLOWS_A_QUERY):
        _check_options(probe, drafts[first : first + _FLOWS_A_QUERY])


def _check_options(probe: Probe, drafts: Sequence[Draft]) -> None:
    problem, typed = (
        identifier(deployed_id(drafts[0].flow.library, name)) for name in ("flow_problem", "typed_options")
    )
    flows = ",\n".join(
        f"STRUCT({literal(str(each.flow.source))} AS source_id, {literal(each.destination)} AS destination_id, "
        f"{literal(_all_options(each))} AS given)"
        for each in drafts
    )
    sql = (
        f"SELECT f.destination_id, {problem}(f.source_id, f.destination_id, {typed}(f.given))\n"
        f"FROM UNNEST([{flows}]) AS f"
    )
    problems = {row[0]: row[1] for row in probe.client.query_and_wait(probe.script(sql))}
    for draft in drafts:
        if problems[draft.destination]:
            draft.refuse(problems[draft.destination])


def check_inputs(probe: Probe, draft: Draft) -> None:
    """A table that this account may not see, such as one behind an authorized view, is left to the run."""
    for source in draft.sources:
        with suppress(Forbidden):
            if problem := _source_problem(probe, draft, source):
                draft.refuse(f"the source {problem}")
    for view in draft.flow.views:
        if view in draft.builders and (problem := _absence(probe, draft, ResourceId.parse(view), is_dated=False)):
            draft.refuse(f"the view {problem}")
    for lookup in draft.lookups:
        with suppress(Forbidden):
            if problem := _absence(probe, draft, ResourceId.parse(lookup["table"]), is_dated=False):
                draft.refuse(f"the {'lookup' if draft.flow.is_dated else 'table'} {problem}")
    if (sample := draft.flow.sample) and str(draft.flow.source) in probe.tables:
        try:
            probe.run(probe.script(f"SELECT {sample.partition_expression} FROM ({sample.sql}\n)"))
        except (BadRequest, NotFound) as error:
            draft.refuse(f"sample_source is broken: {message_of(error)}")


def _all_options(draft: Draft) -> dict[str, Any]:
    sources = list(map(str, draft.sources[1:]))
    return {**draft.execution_options, "additional_sources": sources, "lookups": draft.lookups}


def _absence(probe: Probe, draft: Draft, id_: ResourceId, *, is_dated: bool) -> str | None:
    if str(id_) in probe.tables or str(id_) in probe.views:
        return None
    if id_.is_sharded and not is_dated and not probe.live.names_under(id_):
        return f"does not exist: no table's name starts with {id_}. Correct the id, or create the first."
    if id_.is_sharded and is_dated and not any(Shard.parse(name, id_.name) for name in probe.live.names_under(id_)):
        return f"does not exist: no table is named {id_}YYYYMMDD. Correct the id, or wait for the first shard."
    if not id_.is_sharded and probe.live.table(id_) is None:
        builder = draft.builders.get(str(id_))
        fix = f"deploy {builder.name} too" if builder else "correct the id; shards end in _"
        return f"{id_} does not exist: {fix}."
    dataset, region = probe.live.dataset(id_.dataset_id), location_of(draft.flow.region)
    if dataset and location_of(dataset.location) != region:
        return f"{id_} is in {dataset.location}, but the flow runs in {region}: set its `region`, or copy the data."
    return None


def _source_problem(probe: Probe, draft: Draft, source: ResourceId) -> str | None:
    if (absence := _absence(probe, draft, source, is_dated=True)) or source.is_sharded:
        return absence
    if str(source) in probe.tables or str(source) in probe.views:
        builder = draft.builders.get(str(source))
        if builder is None or builder.is_dated:
            return None
        is_view, partitioning = builder.kind == "view", planned_partitioning(builder.destination_table_options)
    elif table := probe.live.table(source):
        is_view = table.table_type == "VIEW"
        partitioning = "time" if table.time_partitioning else "range" if table.range_partitioning else None
    else:
        return None
    if partitioning == "time":
        return None
    if partitioning == "range":
        return (
            f"{source} is partitioned by integer range, so its dates are unknown. Partition it on a DATE, DATETIME or "
            "TIMESTAMP column, or name another table."
        )
    if draft.mode == "date_range" and all(map(draft.execution_options.get, ("start_date", "end_date"))):
        return None
    cause = "not partitioned by time"
    if is_view:
        cause = "a view through which the transform reads no dated table (a `kind: table` is none)"
    return (
        f"{source} is {cause}, so its dates are unknown. Name a partitioned or sharded table, list this one under "
        "`lookups`, or use execution_mode date_range with start_date and end_date."
    )


def check_destination(probe: Probe, draft: Draft, columns: Columns) -> None:
    table = None if draft.is_new else probe.live.table(draft.flow.destination)
    if draft.flow.is_dated:
        problem = partition_problem(columns, draft.table_options, table)
    else:
        problem = any_partition_problem(columns, draft.table_options)
    if problem:
        draft.refuse(problem, None if draft.table_options.get("partition_expression") else draft.file_of())
    for problem in name_problems(columns):
        draft.refuse(problem, draft.file_of())
    # A dated table keeps the columns that its transform has dropped.
    described = [*columns, *(table.schema if table and draft.flow.is_dated else ())]
    for problem in (
        *option_problems(columns, draft.table_options),
        *description_problems(described, _described_by_name(draft)),
        *_lookup_problems(probe, draft, columns),
    ):
        draft.refuse(problem)
    check_next_run(probe, draft, columns)


def check_next_run(probe: Probe, draft: Draft, columns: Columns) -> None:
    """Whether a dated flow's next run can write to the table that it has."""
    table = None if draft.is_new else probe.live.table(draft.flow.destination)
    if table and draft.flow.is_dated and draft.mode != "full":
        _check_fit(draft, table, Difference.between(table.schema, columns))
        _check_move(probe, draft)


def _described_by_name(draft: Draft) -> list[str]:
    """The columns that the flow itself describes. Those of a model or of the `defaults` apply where they exist."""
    config = draft.site.config
    written = config.flows.get(draft.flow.name)
    shared = (config.defaults.get("destination_table_options") or {}).get("column_descriptions") or {}
    own = (written and written.destination_table_options.column_descriptions) or {}
    return [name for name in own if name not in shared]


def _lookup_problems(probe: Probe, draft: Draft, columns: Columns) -> Iterator[str]:
    for lookup in draft.lookups:
        key = lookup.get("key") or []
        keys = [each.split(".") for each in ([key] if isinstance(key, str) else key)]
        if len({path[0].lower() for path in keys if len(path) > 1}) > 1:
            yield f"the key of the lookup {lookup['table']} lies in two arrays: name the fields of one."
        wanted = [("the transform", columns, [path[0] for path in keys])]
        # The schema of a view may be older than its tables', and a flow's table may be about to change.
        table = probe.live.visible_table(ResourceId.parse(lookup["table"]))
        if table and table.table_type == "TABLE" and lookup["table"] not in draft.builders:
            wanted.append(("it", table.schema, [*(path[-1] for path in keys), *(lookup.get("columns") or [])]))
        for owner, schema, names in wanted:
            known = {column.name.lower() for column in schema}
            if unknown := [name for name in names if name.lower() not in known]:
                yield f"the lookup {lookup['table']} names {', '.join(unknown)}, but {owner} has no such column."


def _check_fit(draft: Draft, table: bigquery.Table, difference: Difference) -> None:
    """A flow's own table is rebuilt by a `full` run. Another's is refused, as nobody has asked for that."""
    misfits = [f"the transform {each}" for each in difference.misfits(draft.policy)]
    if not day_column(table):
        misfits.append("the table is not partitioned by day on a column")
    if misfits and draft.is_taking_over:
        draft.refuse(
            f"{draft.destination} exists and does not fit: {'; '.join(misfits)}. Choose another destination and "
            "`bqtools adopt` this table, or set execution_mode to full for a first run that rebuilds it.",
            draft.file_of(),
        )
    elif misfits:
        draft.note(f"{'; '.join(misfits)}: runs fail until {draft.full_run}.")


def _check_move(probe: Probe, draft: Draft) -> None:
    state = probe.live.table(state_table(draft.flow.destination))
    if state and (fields := [field for field in state.schema if field.name == "source_id"]):
        recorded = {row[0] for row in probe.client.list_rows(state, selected_fields=fields)}
        if others := recorded - {None, *draft.flow.inputs}:
            draft.note(
                f"its table is built from {min(others)}, not {draft.flow.source}: runs fail until {draft.full_run}."
            )
