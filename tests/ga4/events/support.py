"""Compile `ga4_events` for a sandbox and run it."""

import re
from datetime import date

from google.cloud import bigquery

from bqtools.ga4.events import Ga4Events
from bqtools.sql import ResourceId
from bqtools.transform import FlowContext, transform_routines
from tests.support.sandbox import parameter


def compiled(bq, absent=(), table="clean", **options):
    source, destination = ResourceId.parse(bq.id("events_")), ResourceId.parse(bq.id(table))
    context = FlowContext(bq.dataset, source, destination, absent_export_types=frozenset(absent))
    return Ga4Events(**options).compile(context)


def routines(bq, table="clean", **options):
    return transform_routines(compiled(bq, table=table, **options), ResourceId.parse(bq.id(table)))


def only(*columns):
    """Options that leave out the other columns. A narrow transform takes the engine half the time."""
    kept = {"event_date", "event_timestamp", "event_name", "event_id", *columns}
    return {"excluded_columns": [name for name in Ga4Events().columns if name not in kept]}


def over(sql, start="2020-01-01", end="2026-12-31"):
    """A date-bounded SELECT with its two arguments filled in, which spares a deploy."""
    days = {"start_date": start, "end_date": end}
    return re.sub(r"\b(start|end)_date\b", lambda match: f"DATE '{days[match[0]]}'", sql)


def bound(bq, **options):
    """The transform over @start_date and @end_date. The engine translates one text once, for all ranges and tests."""
    return re.sub(r"\b(start|end)_date\b", r"@\g<0>", compiled(bq, **options).sql)


def build_table(bq, **options):
    """Write the transform's rows of all dates into the table `clean`."""
    dates = [parameter("start_date", date(2020, 1, 1)), parameter("end_date", date(2026, 12, 31))]
    config = bigquery.QueryJobConfig(query_parameters=dates, destination=bq.id("clean"))
    bq.client.query(bound(bq, **options), config).result(max_results=0)


def rows(bq, start="2020-01-01", end="2026-12-31", **options):
    """The transform's rows in time order, without the one column that differs from run to run."""
    found = bq.query(bound(bq, **options), start_date=date.fromisoformat(start), end_date=date.fromisoformat(end))
    for row in found:
        row.pop("row_inserted_timestamp", None)
    return sorted(found, key=lambda row: (row.get("event_timestamp"), row.get("event_name"), row.get("event_id")))


def of(found, user, *columns):
    """One user's rows; with columns, just their values. A column may be a dotted path."""
    mine = [row for row in found if row["user_pseudo_id"] == user]
    picked = [[_at(row, column) for column in columns] for row in mine]
    return mine if not columns else [values[0] if len(columns) == 1 else tuple(values) for values in picked]


def _at(value, path):
    for name in path.split("."):
        value = None if value is None else [each[name] for each in value] if isinstance(value, list) else value[name]
    return value


def sparse(value):
    """Without NULLs and empty arrays."""
    if isinstance(value, dict):
        return {key: sparse(item) for key, item in value.items() if item not in (None, [])}
    return [sparse(item) for item in value] if isinstance(value, list) else value
