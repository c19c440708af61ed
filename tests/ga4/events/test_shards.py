"""Which shard gives each day, and exports of every shape."""

import copy
from datetime import UTC, date, datetime

import pytest

from bqtools.ga4.events.shards import DATES_BUILT, better_shards, shards_of
from bqtools.ga4.events.wildcards import wildcards
from bqtools.ga4.sample import SampleExport
from bqtools.library.templates import environment
from bqtools.sql import ResourceId
from tests.ga4.events.support import compiled, of, only, over, rows
from tests.ga4.export import SCHEMA, event, load_shards
from tests.support.sample import load_sample


def shard(suffix, *hours):
    day = datetime.strptime(suffix[-8:], "%Y%m%d").date()
    return {suffix: [event(f"{day} {hour:02}:00", user=f"{day.day} {hour}") for hour in hours]}


SHARDS = {
    **shard("fresh_20260101", 1),
    **shard("20260102", 1, 2),
    **shard("fresh_20260102", 1),
    **shard("intraday_20260102", 1, 9),
    **shard("intraday_20260103", 1),
    **shard("20260104", 1),
    **shard("fresh_20260105", 1, 10),
    **shard("intraday_20260105", 1, 10, 23),
    **shard("fresh_20260106", 1),
    **shard("intraday_20260107", 1),
    "20260104_backup": [event("2026-01-04 05:00")],
}
# For each mix of kinds, the rows expected as day, then the initial of each row's kind.
MIXES = {
    "d": "2dd 4d",
    "f": "1f 2f 5ff 6f",
    "i": "2ii 3i 5iii 7i",
    "df": "1f 2dd 4d 5ff 6f",
    "di": "2dd 3i 4d 5iii 7i",
    "fi": "1f 2fi 3i 5ffi 6f 7i",
    "dfi": "1f 2dd 3i 4d 5ffi 6f 7i",
}


@pytest.fixture(scope="module")
def export(module_bq):
    load_shards(module_bq, SHARDS)
    return module_bq


CHOICE = """
{% import "ga4/macros.sql" as ga4 %}
{% from "ga4/events/shards.sql" import best_rows, shard_date, shard_rows %}
WITH scanned_events AS (
  {% for shards in scanned %}
  {{ "UNION ALL" if not loop.first }}
  SELECT
    {{ shard_date("bqtools_shard") }} AS event_date, {{ ga4.export_type("bqtools_shard") }} AS export_type,
    event_timestamp
  FROM {{ shard_rows(shards, ["event_timestamp"]) }}
  {% endfor %}
)
{{ best_rows(better) }}"""


def by_day(bq, sql):
    days = {}
    for row in bq.query(f"SELECT event_date, export_type FROM ({over(sql)}) ORDER BY event_timestamp"):
        days[row["event_date"].day] = days.get(row["event_date"].day, "") + row["export_type"][0]
    return " ".join(f"{day}{initials}" for day, initials in days.items())


@pytest.mark.parametrize("mix", MIXES)
def test_each_day_comes_from_its_best_shard(export, mix):
    kinds = [kind for kind in ("daily", "fresh", "intraday") if kind[0] in mix]
    reads = wildcards(ResourceId.parse(export.id("events_")), kinds)
    scanned = [shards_of(wildcard, DATES_BUILT) for wildcard in reads]
    sql = environment().from_string(CHOICE).render(scanned=scanned, better=better_shards(reads, DATES_BUILT))
    assert by_day(export, sql) == MIXES[mix]


def test_the_transform_chooses_alike_when_all_kinds_share_one_wildcard(export):
    transform = compiled(
        export, absent=["daily", "fresh"], included_export_types={"fresh": True}, **only("export_type")
    )
    assert by_day(export, transform.sql) == MIXES["dfi"]


@pytest.mark.slow
def test_only_the_dates_asked_for_are_read_whole(bq):
    export = SampleExport(bq.client, bq.dataset, events_per_day=200)
    sizes = [bq.client.get_table(export.write(date(2026, 3, day))).num_bytes for day in range(1, 6)]
    sql = over(compiled(bq, included_export_types={"intraday": False}).sql, "2026-03-03", "2026-03-03")
    read = bq.job(sql, dry_run=True).total_bytes_processed
    assert sizes[2] < read < sizes[2] + 0.7 * (sizes[1] + sizes[3])


@pytest.mark.slow
def test_an_app_in_auckland_has_screens_and_its_own_clock(engine, bq):
    screen = event("2026-01-07 01:00", "screen_view", params={"firebase_screen": "Home", "session_engaged": "1"})
    load_shards(bq, {"20260107": [screen], **shard("20260108", 1), **shard("intraday_20260111", 1)})
    engine.set_clock(datetime(2026, 1, 10, 12, tzinfo=UTC))
    found = rows(bq, timezone="Pacific/Auckland", preset="app")
    assert (found[0]["screen_name"], found[0]["session_engaged"], found[0]["event_params"]) == ("Home", 1, [])
    assert found[0].keys() & {"page", "page_location", "landing_page", "app_info"} == {"app_info"}
    assert [(row["event_date"].day, row["event_datetime"].hour, row["data_is_final"]) for row in found] == [
        (7, 14, True),
        (8, 14, False),
        (11, 14, False),
    ]


def reshaped(without=(), more=()):
    """Today's schema with some paths left out, some added, and every struct's fields reversed."""

    def walk(fields, prefix):
        kept = [copy.copy(field) for field in fields if prefix + field["name"] not in without]
        for field in kept:
            if "fields" in field:
                field["fields"] = walk(field["fields"], f"{prefix}{field['name']}.")
        added = [path.removeprefix(prefix) for path in more if path.rpartition(".")[0] == prefix[:-1]]
        return [*kept[::-1], *({"name": name, "type": "STRING"} for name in added)]

    return walk(SCHEMA, "")


SINCE_2020 = (
    *("privacy_info", "collected_traffic_source", "is_active_user", "items.item_params", "batch_event_index"),
    *("batch_page_id", "batch_ordering_id", "session_traffic_source_last_click", "publisher", "ecommerce"),
    "event_original_occurrence_timestamp",
)
PLAIN = {"geo": {"city": "Oulu", "country": "Finland"}, "traffic_source": {"name": "n", "medium": "m"}}
RICH = {
    **PLAIN,
    "items": [{"item_id": "a", "item_params": [{"key": "size", "value": {"int_value": 42}}]}],
    "session_traffic_source_last_click": {"cross_channel_campaign": {"source": "s"}},
    "is_active_user": True,
}


@pytest.mark.slow
def test_exports_of_any_shape_give_one_schema_with_no_redeploy(bq):
    def built():
        job = bq.job(f"SELECT * FROM `{bq.id('clean')}`(DATE '2020-01-01', DATE '2026-12-31')")
        result = job.result()
        return result.schema, [dict(row) for row in result]

    load_shards(bq, {"20200101": [event("2020-01-01", user="2020", **PLAIN)]}, reshaped(SINCE_2020))
    bq.query(f"CREATE TABLE FUNCTION `{bq.id('clean')}`(start_date DATE, end_date DATE) AS ({compiled(bq).sql})")
    schema_2020, _ = built()

    tomorrow = ("brand_new", "device.new", "geo.new", "items.new", "event_params.value.new", "ecommerce.new")
    load_shards(bq, {"20260101": [event("2026-01-01", user="daily", **RICH)]}, reshaped(more=tomorrow))
    lagging = ("session_traffic_source_last_click.cross_channel_campaign", "is_active_user", "items.item_params")
    load_shards(bq, {"intraday_20260102": [event("2026-01-02", user="intraday", **PLAIN)]}, reshaped(lagging))
    schema, found = built()

    assert schema == schema_2020
    columns = "geo.city", "user_traffic_source.medium", "is_active_user", "items.item_params.value.int_value"
    assert of(found, "2020", *columns[:3]) == of(found, "intraday", *columns[:3]) == [("Oulu", "m", None)]
    [daily] = of(found, "daily")
    assert (daily["is_active_user"], daily["items"][0]["item_params"][0]["value"]["int_value"]) == (True, 42)
    assert daily["session_traffic_source_last_click"]["cross_channel_campaign"]["source"] == "s"


@pytest.mark.slow
def test_google_s_public_sample(bq, shared):
    load_sample(bq, shared)
    totals = bq.query(f"""
        SELECT COUNT(*) AS events, COUNT(DISTINCT event_id) AS ids, COUNT(DISTINCT session_id) AS sessions,
          COUNTIF(event_name = 'purchase') AS purchases, SUM(ecommerce.purchase_revenue) AS revenue
        FROM ({over(compiled(bq).sql)}) GROUP BY event_date ORDER BY event_date""")
    assert [tuple(row.values()) for row in totals] == [
        (24_365, 24_365, 3_215, 37, 1_604),
        (19_845, 19_845, 2_629, 25, 2_595),
        (17_891, 17_891, 2_311, 14, 975),
    ]
