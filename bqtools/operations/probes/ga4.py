"""Probes of the SQL of `ga4_events`, on a few made-up events."""

from dataclasses import dataclass
from datetime import date
from typing import Any

from google.cloud import bigquery

from bqtools.ga4.events import Ga4Events
from bqtools.ga4.events.fields import packed
from bqtools.ga4.events.shards import DATES_BUILT, Dates, shards_of
from bqtools.ga4.events.wildcards import wildcards
from bqtools.ga4.sample import SampleExport
from bqtools.ga4.schema import FIELDS
from bqtools.library.templates import environment
from bqtools.operations.probes import samples
from bqtools.operations.probes.billing import REPORT, bytes_read, expect_to_read, largest_insert
from bqtools.operations.probes.probe import expect, preparing, probe
from bqtools.operations.probes.samples import COLUMN_BYTES, MIDDLE
from bqtools.operations.probes.scratch import Scratch
from bqtools.sql import ResourceId, identifier, literal
from bqtools.transform import FlowContext, transform_routines

_EVENTS = 40
_FAR_DAY = date(2025, 6, 1)
# Many times all else that a probe reads, and less than what it is billed for anyway.
_PADDING = 1_000_000
_PRICE_FIRST = f"See what `bqtools plan` says of the price before you deploy `ga4_events`. {REPORT}"


def every_option(lookup: str) -> dict[str, Any]:
    """The options of `ga4_events` that give its longest SQL."""
    joined = {"source": lookup, "join_key": ["user_id", "event_date"]}
    return {
        "preset": "web",
        "timezone": "Europe/Helsinki",
        "included_export_types": {"fresh": True},
        "data_is_final": {"detection_method": "export_type"},
        "custom_timestamp_param": "client_time",
        "buffer_days": 2,
        "excluded_events": ["scroll"],
        "excluded_event_params": ["email"],
        "excluded_columns": ["stream_id"],
        "session_params": ["content_group"],
        "event_params_to_columns": [{"name": "link"}, {"name": "value", "type": "float"}],
        "item_list_attribution": {"lookback_type": "time", "lookback_time_ms": 3_600_000},
        "enrichments": [
            {"name": "members", "columns": ["tier"], "dedupe": True, **joined},
            {"name": "products", "columns": ["margin"], "level": "item", **joined},
        ],
        "custom_steps": [{"name": "marked", "query": "SELECT *, TRUE AS is_sample FROM enhanced_events"}],
        "schema_lock": "20250101",
        "deduplicate": True,
        "strip_url_params": ["token"],
        "daily_quality": "warn",
    }


@dataclass(frozen=True)
class _Export:
    prefix: ResourceId
    lookup: str


def _export(scratch: Scratch) -> _Export:
    """One day in every kind of shard, and a day far from it with long names for its events and items."""
    with preparing("a GA4 export"):
        export, lookup = SampleExport(scratch.client, scratch.dataset, _EVENTS), scratch.new_id("lookup")
        daily, *_ = (export.write(MIDDLE, kind) for kind in ("daily", "fresh", "intraday"))
        padding = f"REPEAT('x', {_PADDING})"
        scratch.run(
            f"CREATE OR REPLACE TABLE {identifier(export.shard(_FAR_DAY))} AS SELECT * REPLACE ("
            f"{padding} AS event_name, "
            f"ARRAY(SELECT AS STRUCT item.* REPLACE ({padding} AS item_name) FROM UNNEST(items) AS item) AS items"
            f") FROM {identifier(daily)} WHERE ARRAY_LENGTH(items) = 1 LIMIT 1"
        )
        scratch.run(
            f"CREATE TABLE {identifier(lookup)} AS "
            f"SELECT 'customer-1' AS user_id, {literal(MIDDLE)} AS event_date, 'gold' AS tier, 0.5 AS margin"
        )
    return _Export(ResourceId.parse(f"{scratch.dataset}.events_"), lookup)


@dataclass(frozen=True)
class _Build:
    rows_written: int
    offending_rows: int
    insert: bigquery.QueryJob


def _build_one_day(scratch: Scratch) -> _Build:
    export, destination = scratch.shared(_export), ResourceId.parse(scratch.new_id("events"))
    model, library = Ga4Events(**every_option(export.lookup)), samples.library(scratch)
    transform = model.compile(model.fitted(FlowContext(library, export.prefix, destination), scratch.client))
    routines = transform_routines(transform.pinned(library), destination)
    scratch.run(routines.transform.ddl)

    # An assertion reads the destination, so it can be created only after the run, which therefore carries no options.
    options = transform.execution_options | {"earliest_date": str(MIDDLE)}
    ids = map(str, (export.prefix, routines.transform.id, destination))
    run = scratch.run(samples.call(scratch, "run_flow", *ids, options, transform.destination_table_options))
    [assertion] = routines.assertions.values()
    scratch.run(assertion.ddl)
    offending = scratch.run(f"SELECT * FROM {identifier(assertion.id)}({literal(MIDDLE)}, {literal(MIDDLE)})").rows
    return _Build(run.rows[0]["rows_written"], len(offending), largest_insert(scratch, run))


@probe(
    "`ga4_events` runs with every option on, and passes its own check.",
    "failed_runs",
    "`ga4_events` may be too much for BigQuery's planner, at least with many options. Other flows are not affected.",
    f"Start with its default options, and add one at a time. {REPORT}",
)
def ga4_transform(scratch: Scratch) -> None:
    build = scratch.shared(_build_one_day)
    expect(build.rows_written, "It wrote no rows.")
    expect(not build.offending_rows, "Its table does not agree with the export, by `daily_quality`.")


@probe(
    "`ga4_events` reads no shard outside its window, though it filters on `CONCAT(..., _TABLE_SUFFIX)`.",
    "higher_bill",
    "The rows are right, but every batch of `ga4_events` pays for the whole export.",
    _PRICE_FIRST,
)
def ga4_pruning(scratch: Scratch) -> None:
    with preparing("a GA4 table"):
        insert = scratch.shared(_build_one_day).insert
    read = bytes_read(insert)
    expect(read < _PADDING, f"For one day it read {read:,} bytes, which include a shard of half a year before.")


def _scan(prefix: ResourceId, columns: list[str], dates: Dates, without: Dates | None = None) -> str:
    """The subquery through which the transform reads daily shards."""
    [wildcard] = wildcards(prefix, ["daily"])
    macros: Any = environment().get_template("ga4/events/shards.sql").module
    return str(macros.shard_rows(shards_of(wildcard, dates, without), columns))


def _read_one_day(scratch: Scratch, sql: str, day: date) -> bigquery.QueryJob:
    function = samples.new_function(scratch, sql)
    with preparing("the query"):
        return scratch.run(f"SELECT * FROM {identifier(function)}({literal(day)}, {literal(day)})").job


@probe(
    "`NOT (...)` on the suffix leaves shards out.",
    "higher_bill",
    "The rows are right, but `ga4_events` pays twice for the columns that make sessions, on the dates that it builds.",
    _PRICE_FIRST,
    is_relied_on=False,
)
def negated_pruning(scratch: Scratch) -> None:
    around = Dates("DATE_SUB(start_date, INTERVAL 1 DAY)", "DATE_ADD(end_date, INTERVAL 1 DAY)")
    scan = _scan(ResourceId.parse(samples.shards(scratch).id), ["a"], around, without=DATES_BUILT)
    expect_to_read(_read_one_day(scratch, f"SELECT a FROM {scan}", MIDDLE), 2 * COLUMN_BYTES)


@probe(
    "Only the fields of a struct that are used are read through `UNION ALL BY NAME`.",
    "higher_bill",
    "The rows are right, but `ga4_events` pays for whole structs, such as `items`, where it needs a few fields.",
    _PRICE_FIRST,
    is_relied_on=False,
)
def field_pruning(scratch: Scratch) -> None:
    scan = _scan(scratch.shared(_export).prefix, ["event_name", "platform"], DATES_BUILT)
    sql = f"SELECT {packed(FIELDS['items'], only=['item_id'])} AS items, platform FROM {scan}"
    read = bytes_read(_read_one_day(scratch, sql, _FAR_DAY))
    expect(read < _PADDING, f"For one item's id it read {read:,} bytes, which include fields that it does not use.")
