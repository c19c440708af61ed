"""The events table stays right under the bare CALL, whatever becomes of the export's wildcards."""

from datetime import date

import pytest

from bqtools.sql import ResourceId
from bqtools.transform import transform_routines
from tests.ga4.events.support import compiled, only
from tests.ga4.events.test_shards import SINCE_2020, reshaped
from tests.ga4.export import event, load_shards

pytestmark = pytest.mark.slow

NEWER = {"is_active_user": True, "session_traffic_source_last_click": {"cross_channel_campaign": {"source": "feed"}}}
OPTIONS = only("export_type", *NEWER) | {"daily_quality": True}


def arrive(bq, *suffixes, without=()):
    for suffix in suffixes:
        day = date.fromisoformat(suffix[-8:])
        row = event(f"{day} 09:00", user=str(day), **({} if without else NEWER))
        load_shards(bq, {suffix: [row]}, reshaped(without))


def deploy(bq, absent=(), **options):
    *transform, check = transform_routines(compiled(bq, absent, **OPTIONS, **options), ResourceId.parse(bq.id("clean")))
    bq.deploy(transform)
    ids = {"transform": bq.id("clean_transform"), "table": bq.id("clean")}
    bq.query(f"CALL {bq.routine('create_destination')}(@transform, @table, NULL)", **ids)
    bq.deploy([check])


def run(bq, *options):
    """For each day, the kind of its shard and its newer fields."""
    bq.run_flow(*map(bq.id, ("events_", "clean_transform", "clean")), *options)
    rows = bq.query(f"""
        SELECT EXTRACT(DAY FROM event_date) AS day, export_type, is_active_user,
          session_traffic_source_last_click.cross_channel_campaign.source
        FROM `{bq.id("clean")}`""")
    return {row.pop("day"): tuple(row.values()) for row in rows}


def whole(kind):
    return (kind, True, "feed")


def test_an_old_shard_that_is_restored_blanks_nothing_even_in_a_swap(bq):
    arrive(bq, "20250510", "intraday_20250511")
    arrive(bq, "20250509", without=SINCE_2020)
    deploy(bq)
    expected = {9: ("daily", None, None), 10: whole("daily"), 11: whole("intraday")}
    assert run(bq, {"execution_mode": "full"}, {"clustering_column_list": ["export_type"]}) == expected


def test_kinds_come_and_go_beside_a_view_with_no_deploy(bq):
    arrive(bq, "fresh_20250510", "intraday_20250510")
    deploy(bq, absent=["daily"], included_export_types={"fresh": True})
    arrive(bq, "20250510")
    arrive(bq, "intraday_20250511", without=["session_traffic_source_last_click.cross_channel_campaign"])
    bq.query(f"DROP TABLE `{bq.id('events_fresh_20250510')}`; CREATE VIEW `{bq.id('events_flat')}` AS SELECT 1 AS n")
    assert run(bq) == {10: whole("daily"), 11: ("intraday", None, None)}
