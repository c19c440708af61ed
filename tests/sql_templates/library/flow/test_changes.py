"""An incremental run builds what changed."""

from datetime import UTC, datetime

import pytest
from google.api_core.exceptions import BadRequest

from tests.support.flows import Flow, days, reasons


def at(day_of_january, hour=12):
    return datetime(2024, 1, day_of_january, hour, tzinfo=UTC)


@pytest.mark.parametrize("sharded", [True, False], ids=["sharded", "partitioned"])
def test_late_arrivals_rewrites_and_emptied_days_are_found(bq, sharded):
    flow = Flow(bq, sharded).put({1: [1], 2: [2], 4: [4], 5: [5], 6: [6]})
    flow.run()
    flow.put({2: [20], 3: [3], 5: []})

    assert reasons(flow.run()) == {2: "changed", 3: "changed", 5: "changed"}
    assert flow.rows() == {1: [1], 2: [20], 3: [3], 4: [4], 6: [6]}


def test_a_date_whose_output_is_empty_is_not_built_again(bq):
    flow = Flow(bq).put({1: [1], 2: [-2]}).define("SELECT * FROM source WHERE n > 0")
    assert flow.run()["dates"] == days(1, 2)
    assert flow.run()["status"] == "idle"


@pytest.mark.slow
def test_only_the_wanted_kinds_of_shard_count(bq):
    flow = Flow(bq).put({1: [1]}).put({1: [1], 2: [2]}, "intraday").define()
    flow.carry({"export_types": ["daily", "intraday"], "daily_supersedes": True})
    flow.run()

    flow.put({1: [9], 3: [9]}, "fresh").drop(1, kind="intraday")
    assert flow.run()["status"] == "idle"
    flow.put({2: [2, 2]})
    assert reasons(flow.run()) == {2: "changed"}


@pytest.mark.slow
def test_the_newest_intraday_shard_streams_for_two_days_and_goes_last_under_a_cap(bq, engine):
    engine.set_clock(at(2))
    flow = Flow(bq).put({1: [1], 2: [2]}, "intraday")
    flow.run()
    assert reasons(flow.run()) == {2: "streaming"}

    flow.put({2: [2, 2]}, "intraday").put({3: [3]})
    assert reasons(flow.run(max_dates_per_run=1)) == {3: "new"}

    engine.set_clock(at(4))
    assert reasons(flow.run()) == {2: "changed"}
    assert flow.run()["status"] == "idle"
    assert flow.rows() == {1: [1], 2: [2, 2], 3: [3]}


def test_the_age_of_an_intraday_shard_is_counted_in_the_time_zone(bq, engine):
    engine.set_clock(at(3, hour=14))
    flow = Flow(bq).put({2: [2]}, "intraday")
    flow.run()
    assert reasons(flow.run(dry_run=True)) == {2: "streaming"}
    assert "streaming" not in reasons(flow.run(dry_run=True, time_zone="Pacific/Auckland")).values()


@pytest.mark.slow
def test_a_streaming_buffer_makes_today_and_the_newest_partition_due(bq, engine):
    engine.set_clock(at(3))
    flow = Flow(bq, sharded=False).put({1: [1], 2: [2]})
    flow.run()
    bq.client.insert_rows_json(flow.source, [{"day": "2024-01-02", "n": 20}, {"day": "2024-01-03", "n": 30}])
    assert (reasons(result := flow.run()), result["warnings"]) == ({2: "changed", 3: "new"}, [])

    bq.client.insert_rows_json(flow.source, [{"day": "2024-01-03", "n": 31}])
    assert reasons(flow.run()) == {2: "streaming", 3: "streaming"}
    assert flow.rows() == {1: [1], 2: [2, 20], 3: [30, 31]}


@pytest.mark.parametrize("updates", [{}, {"n": "1"}], ids=["by rebuild", "by update"])
@pytest.mark.slow
def test_a_date_settles_once(bq, engine, updates):
    engine.set_clock(at(3))
    is_old = "DATE_DIFF(CURRENT_DATE('Pacific/Auckland'), day, DAY) > 3"
    flow = Flow(bq).put({1: [0], 2: [0]}).define(f"SELECT day, IF({is_old}, 1, 0) AS n FROM source")
    flow.carry({"settle_after_days": 3, "time_zone": "Pacific/Auckland", "settle_updates": updates})
    flow.run()

    engine.set_clock(at(4))
    assert reasons(flow.run()) == {1: "settle"}
    assert flow.rows() == {1: [1], 2: [0]}
    assert flow.run()["status"] == "idle"


@pytest.mark.slow
def test_additional_sources_count(bq):
    flow = Flow(bq).put({1: [1], 2: [2]})
    rates = Flow(bq, sharded=False).put({1: [1], 2: [1]})
    flow.run(additional_sources=[rates.source])
    rates.put({0: [3], 2: [3], 4: [3]})
    assert reasons(flow.run(additional_sources=[rates.source])) == {0: "new", 2: "changed", 3: "new", 4: "new"}


def test_a_quiet_source_raises_after_the_work(bq, engine):
    engine.set_clock(at(1))
    flow = Flow(bq).put({1: [1]})
    engine.set_clock(at(3))
    with pytest.raises(BadRequest, match=r"has not changed for 48.0 hours, and max_source_age_hours is 36"):
        flow.run(max_source_age_hours=36)
    assert flow.rows() == {1: [1]}


@pytest.mark.slow
def test_a_late_change_flows_down_a_chain_of_three(bq):
    first = Flow(bq, name="first").put({number: [number] for number in range(1, 7)}).define()
    first.run()
    second = Flow(bq, name="second", upstream=first).define_window(1, 0)
    second.run(lookback_days=1)
    third = Flow(bq, name="third", upstream=second).define("SELECT day, SUM(n) AS n FROM source GROUP BY day")
    third.run()

    first.put({3: [30]})
    assert [first.run()["dates"], second.run(lookback_days=1)["dates"], third.run()["dates"]] == [
        days(3),
        days(3, 4),
        days(3, 4),
    ]
    assert third.rows() == {1: [1], 2: [3], 3: [32], 4: [34], 5: [9], 6: [11]}
