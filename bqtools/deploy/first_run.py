"""Find, before anything is written, what would stop a flow's deploy or its next run."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from google.api_core.exceptions import BadRequest, Forbidden, NotFound
from google.cloud import bigquery
from pydantic import ValidationError, model_validator

from bqtools.cloud.client import location_of
from bqtools.cloud.explain import message_of
from bqtools.cloud.tables import partition_filter
from bqtools.config.ids import lookups_by_table
from bqtools.deploy.draft import Draft
from bqtools.deploy.probe import Probe
from bqtools.deploy.query_checks import bounds
from bqtools.deploy.table_rules import (
    Columns,
    Difference,
    day_column,
    name_problems,
    option_problems,
    partition_problem,
)
from bqtools.library.options import DestinationTableOptions, ExecutionOptions, Options, merge
from bqtools.library.own_tables import state_table
from bqtools.library.ownership import is_marked
from bqtools.library.routines import deployed_id
from bqtools.library.shards import Shard
from bqtools.sql import ResourceId, identifier, literal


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
    """Ask the library's own rules, for all flows in one query that reads no table."""
    if not drafts:
        return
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
    for source in _sources(draft):
        with suppress(Forbidden):
            if problem := _source_problem(probe, draft, source):
                draft.refuse(f"the source {problem}")
    for lookup in _lookups(draft):
        with suppress(Forbidden):
            if problem := _absence(probe, draft, ResourceId.parse(lookup["table"]), is_dated=False):
                draft.refuse(f"the lookup {problem}")
    if (sample := draft.flow.sample) and str(draft.flow.source) in probe.tables:
        try:
            probe.run(probe.script(f"SELECT {sample.partition_expression} FROM ({sample.sql}\n)"))
        except (BadRequest, NotFound) as error:
            draft.refuse(f"sample_source is broken: {message_of(error)}")


def _sources(draft: Draft) -> list[ResourceId]:
    named = [*draft.flow.inputs, *(draft.execution_options.get("additional_sources") or [])]
    return list(dict.fromkeys(map(ResourceId.parse, named)))


def _lookups(draft: Draft) -> list[dict[str, Any]]:
    return list((lookups_by_table(draft.execution_options.get("lookups") or []) | draft.flow.lookups).values())


def _all_options(draft: Draft) -> dict[str, Any]:
    sources = list(map(str, _sources(draft)[1:]))
    return {**draft.execution_options, "additional_sources": sources, "lookups": _lookups(draft)}


def _absence(probe: Probe, draft: Draft, id_: ResourceId, *, is_dated: bool) -> str | None:
    if str(id_) in probe.tables:
        return None
    if id_.is_sharded and not is_dated and not probe.live.names_under(id_):
        return f"does not exist: no table's name starts with {id_}. Correct the id, or create the first."
    if id_.is_sharded and is_dated and not any(Shard.parse(name, id_.name) for name in probe.live.names_under(id_)):
        return f"does not exist: no table is named {id_}YYYYMMDD. Correct the id, or wait for the first shard."
    if not id_.is_sharded and probe.live.table(id_) is None:
        builder = next((flow.name for flow in draft.site.flows if flow.destination == id_), None)
        return f"{id_} does not exist: {f'deploy {builder} too' if builder else 'correct the id; shards end in _'}."
    dataset, region = probe.live.dataset(id_.dataset_id), location_of(draft.flow.region)
    if dataset and location_of(dataset.location) != region:
        return f"{id_} is in {dataset.location}, but the flow runs in {region}: set its `region`, or copy the data."
    return None


def _source_problem(probe: Probe, draft: Draft, source: ResourceId) -> str | None:
    if (absence := _absence(probe, draft, source, is_dated=True)) or source.is_sharded or str(source) in probe.tables:
        return absence
    table = probe.live.table(source)
    if table is None or table.time_partitioning:
        return None
    if table.range_partitioning:
        return (
            f"{source} is partitioned by integer range, so its dates are unknown. Partition it on a DATE, DATETIME or "
            "TIMESTAMP column, or name another table."
        )
    if draft.mode == "date_range" and all(map(draft.execution_options.get, ("start_date", "end_date"))):
        return None
    return (
        f"{source} is {'a view' if table.table_type == 'VIEW' else 'not partitioned by time'}, so its dates are "
        "unknown. Name the partitioned or sharded table behind it, list it under `lookups`, or use execution_mode "
        "date_range with start_date and end_date."
    )


def check_destination(probe: Probe, draft: Draft, columns: Columns) -> None:
    table = None if draft.is_new else probe.live.table(draft.flow.destination)
    if table and table.table_type != "TABLE":
        draft.refuse(f"the destination {draft.destination} is no plain table: drop it, or choose another destination.")
        return
    if problem := partition_problem(columns, draft.table_options, table):
        draft.refuse(problem, None if draft.table_options.get("partition_expression") else draft.file_of())
    for problem in name_problems(columns):
        draft.refuse(problem, draft.file_of())
    for problem in (*option_problems(columns, draft.table_options), *_lookup_problems(probe, draft, columns)):
        draft.refuse(problem)
    if table and draft.mode != "full":
        _check_fit(draft, table, Difference.between(table.schema, columns))
        _check_move(probe, draft)


def _lookup_problems(probe: Probe, draft: Draft, columns: Columns) -> Iterator[str]:
    for lookup in _lookups(draft):
        key = lookup.get("key") or []
        keys = [each.split(".") for each in ([key] if isinstance(key, str) else key)]
        if len({path[0].lower() for path in keys if len(path) > 1}) > 1:
            yield f"the key of the lookup {lookup['table']} lies in two arrays: name the fields of one."
        wanted = [("the transform", columns, [path[0] for path in keys])]
        # The schema of a view may be older than its tables', and a flow's table may be about to change.
        table = probe.live.visible_table(ResourceId.parse(lookup["table"]))
        if (
            table
            and table.table_type == "TABLE"
            and all(str(f.destination) != lookup["table"] for f in draft.site.flows)
        ):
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
        if others := recorded - {None, str(draft.flow.source)}:
            draft.note(
                f"its table is built from {min(others)}, not {draft.flow.source}: runs fail until {draft.full_run}."
            )


def note_budget(probe: Probe, draft: Draft) -> None:
    """A run judges by the size of the source's dates, with all their columns."""
    options = draft.execution_options
    if draft.mode != "incremental" or options.get("max_dates_per_run"):
        return
    limit = options.get("max_source_gb") or ExecutionOptions().max_source_gb
    gigabytes = sum(_size(probe, draft, source) for source in _sources(draft)) / 1e9
    if gigabytes > limit:
        draft.note(
            f"its first run will be refused: its sources hold about {gigabytes:.3g} GB, over max_source_gb "
            f"({limit:g}). Raise that, or build less with max_dates_per_run, earliest_date or a date_range run."
        )


def _size(probe: Probe, draft: Draft, source: ResourceId) -> int:
    first, last = bounds(draft)
    if source.is_sharded:
        rows = f"{identifier(f'{source}*')} WHERE RIGHT(_TABLE_SUFFIX, 8) BETWEEN '{first:%Y%m%d}' AND '{last:%Y%m%d}'"
    elif table := probe.live.visible_table(source):
        rows = f"{identifier(source)} WHERE {partition_filter(table, (first, last))}"
    else:
        return 0
    with suppress(BadRequest, Forbidden, NotFound):
        return probe.run(f"SELECT * FROM {rows}").total_bytes_processed or 0
    return 0
