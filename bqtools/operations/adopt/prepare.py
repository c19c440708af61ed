"""Work out how another table fits a flow's destination, and what copying it would read. Nothing here writes."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import date
from typing import Any

from google.api_core.exceptions import BadRequest
from google.cloud import bigquery

from bqtools.cloud.collation import exact_rows
from bqtools.cloud.dry_runs import dry_run, fault_in
from bqtools.cloud.schemas import type_of
from bqtools.cloud.tables import find_table, has_row_policies, partition_filter, within
from bqtools.config.flow import Flow
from bqtools.config.site import Site
from bqtools.errors import BqtoolsError, ConfigError
from bqtools.ga4.events import Ga4Events
from bqtools.library.calls import linked
from bqtools.library.options import of_other_modes
from bqtools.library.own_tables import state_table
from bqtools.library.templates import render_template
from bqtools.operations.adopt import ga4
from bqtools.operations.adopt.columns import fit_columns
from bqtools.operations.adopt.copying import PreparedAdoption
from bqtools.records import deployment_gap
from bqtools.sql import ResourceId, identifier
from bqtools.text import nearest

_ROW = "bqtools_old"


def prepare_adoption(
    site: Site,
    flow: Flow,
    table: str,
    *,
    columns: Mapping[str, str] | None = None,
    start_date: date | None = None,
    end_date: date | None = None,
) -> PreparedAdoption:
    """`columns` gives SQL over the old row for columns of the destination. The dates limit what is copied."""
    if not flow.is_dated:
        raise ConfigError(
            f"The flow {flow.name} is a {flow.kind}, and has no dates to adopt. Adopt into a dated flow; a table takes "
            "over its own destination at its first run."
        )
    if start_date and end_date and start_date > end_date:
        raise ConfigError(f"The start date {start_date} is after the end date {end_date}: swap them.")
    client, old_id = site.client(flow.region), _old_id(site, flow, table)
    old, new = _tables(client, flow, old_id)
    day = next(column for column in new.schema if column.name == _date_column(new))
    names = {column.name.lower(): type_of(column) for column in old.schema}
    events = flow.model if isinstance(flow.model, Ga4Events) else None
    derived = _derived(new, ga4.derived_columns(events, names) if events else {}, columns or {})
    is_recomputed = day.name.lower() in map(str.lower, derived)
    if day.name.lower() not in names and not is_recomputed:
        raise ConfigError(f"{old_id} has no column {day.name}, the destination's date: add --column '{day.name}=SQL'.")

    span = (start_date, end_date)
    same_partitions = not is_recomputed and (_date_column(old) or "").lower() == day.name.lower()
    replaced = set(map(str.lower, derived))
    kept = {column.name: identifier(column.name) for column in old.schema if column.name.lower() not in replaced}
    condition = partition_filter(old, span if same_partitions else (None, None))
    # The columns that ga4_events works out take functions that refuse a collation.
    exact = exact_rows(old) if events else None
    rows = render_template(
        "scripts/adopt/rows.sql", table=old_id, exact=exact, columns=kept | derived, condition=condition
    )
    fit = fit_columns(_checked(client, rows).schema or [], new.schema, _ROW)
    if fit.clashes:
        raise BqtoolsError(f"{'; '.join(fit.clashes)}. Say how to convert each with --column 'NAME=SQL'.")

    value = f"({fit.columns[day.name]})"
    dated = {"DATE": value, "DATETIME": f"DATE{value}"}.get(type_of(day), f"DATE({value}, 'UTC')")
    source = f"FROM (\n{rows}\n) AS {_ROW}\nWHERE {within(dated, span)}"
    written_at = ga4.written_at(names) if events else None
    is_provisional = ga4.is_provisional(names, is_events=bool(events))
    census = render_template(
        "scripts/adopt/census.sql", day=dated, source=source, written_at=written_at, is_provisional=is_provisional
    )
    copy = "SELECT\n  {}\n{}".format(",\n  ".join(fit.columns.values()), source)
    script = render_template(
        "scripts/adopt/copy.sql",
        library=flow.library,
        source=str(flow.source),
        transform=str(flow.transform_id),
        destination=str(flow.destination),
        state=state_table(flow.destination),
        options=_execution_options(flow),
        table=str(old_id),
        has_partition_times=same_partitions,
        first_date=start_date or date.min,
        last_date=end_date or date.max,
        date_column=day.name,
        date_type=type_of(day),
        expiry_ms=new.time_partitioning.expiration_ms,
        columns=list(fit.columns),
        census=census,
        copy=f"{copy} AND {dated} IN UNNEST(v_dates)",
    )
    read = sum(_checked(client, sql).total_bytes_processed or 0 for sql in (census, copy))
    knows_times = same_partitions or bool(written_at)
    return PreparedAdoption(flow, old_id, fit, list(derived), knows_times, read, linked(script, flow.library), client)


def _execution_options(flow: Flow) -> dict[str, Any]:
    """A transform that bqtools deployed carries the flow's options. Any other needs them passed."""
    options = {} if flow.transform else flow.execution_options
    left_out = of_other_modes(options, None)
    return {key: value for key, value in options.items() if key not in left_out} | {"execution_mode": "incremental"}


def _old_id(site: Site, flow: Flow, table: str) -> ResourceId:
    try:
        old_id = ResourceId.parse(f"{site.id}.{table}" if table.count(".") == 1 and ":" not in table else table)
    except ValueError as error:
        raise ConfigError(str(error)) from None
    if old_id.is_sharded:
        raise ConfigError(
            f"{old_id}* is a set of shards: create a view over them that has a date column, and adopt that."
        )
    if old_id == flow.destination:
        raise ConfigError(f"{old_id} is the flow's own destination, which its next run adopts in place: just run it.")
    return old_id


def _tables(client: bigquery.Client, flow: Flow, old_id: ResourceId) -> tuple[bigquery.Table, bigquery.Table]:
    old, new = find_table(client, old_id), find_table(client, flow.destination)
    if old is None:
        raise BqtoolsError(f"{old_id} does not exist: check the id.")
    if (gap := deployment_gap(client, flow)) or new is None:
        raise BqtoolsError(gap or f"{flow.destination} does not exist: run `bqtools deploy`.")
    if _date_column(new) is None:
        raise BqtoolsError(f"{flow.destination} is not partitioned by day on a column: drop it and deploy again.")
    unprotected = sorted(set(_tagged(old.schema)) & (set(_paths(new.schema)) - set(_tagged(new.schema))))
    if unprotected:
        raise BqtoolsError(
            f"Copying would lift the policy tags or data policies on {', '.join(unprotected)}: "
            f"put them on {flow.destination} first."
        )
    if has_row_policies(client, old) and not has_row_policies(client, new):
        raise BqtoolsError(
            f"{old_id} has row access policies, which the copy would lose: "
            f"create them on {flow.destination} first, and adopt as someone with the TRUE filter on both."
        )
    return old, new


def _date_column(table: bigquery.Table) -> str | None:
    layout = table.time_partitioning
    return layout.field if layout and layout.type_ == "DAY" else None


def _paths(schema: Iterable[bigquery.SchemaField], path: str = "") -> dict[str, bigquery.SchemaField]:
    paths: dict[str, bigquery.SchemaField] = {}
    for column in schema:
        paths |= {path + column.name.lower(): column} | _paths(column.fields, f"{path}{column.name.lower()}.")
    return paths


def _tagged(schema: Iterable[bigquery.SchemaField]) -> Iterator[str]:
    for path, column in _paths(schema).items():
        if (column.policy_tags and column.policy_tags.names) or column.to_api_repr().get("dataPolicies"):
            yield path


def _derived(new: bigquery.Table, known: Mapping[str, str], written: Mapping[str, str]) -> dict[str, str]:
    """By the destination's spelling of each name. What the user writes wins."""
    names = {column.name.lower(): column.name for column in new.schema}
    for name in written:
        if name.lower() not in names:
            raise ConfigError(f"The destination has no column `{name}`. {nearest(name, list(names.values()))}")
    return {names[name.lower()]: sql for name, sql in {**known, **written}.items() if name.lower() in names}


def _checked(client: bigquery.Client, sql: str) -> bigquery.QueryJob:
    try:
        return dry_run(client, sql)
    except BadRequest as error:
        raise BqtoolsError(f"The old table cannot be read this way: {fault_in(sql, error)}") from error
