"""An incremental run builds what changed, and history outlives the source."""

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


def test_a_middle_shard_expires_while_an_older_one_survives(bq):
    flow = Flow(bq).put({1: [1], 2: [2], 3: [3]}).define_window(1, 0)
    flow.carry({"lookback_days": 1})
    flow.run()
    flow.drop(2)

    result = flow.run()
    assert (result["status"], result["held_dates"]) == ("idle", days(2))
    flow.put({1: [10]})
    assert flow.run()["dates"] == days(1)
    assert flow.run_range(2, 2)["held_dates"] == days(2)
    assert flow.rows() == {1: [10], 2: [1, 2], 3: [2, 3]}

    assert flow.run("full", allow_history_loss=True)["held_dates"] == []
    assert flow.rows() == {1: [10], 2: [10], 3: [3]}


def test_a_daily_shard_expires_and_its_intraday_survives(bq):
    flow = Flow(bq).put({1: [1, 1], 2: [2]}).put({1: [1]}, "intraday")
    flow.run()
    flow.drop(1)
    assert flow.run("full")["held_dates"] == days(1)
    assert flow.rows() == {1: [1, 1], 2: [2]}


def test_partitions_before_the_first_are_lost_and_a_last_one_is_empty(bq):
    flow = Flow(bq, sharded=False).put({1: [1], 2: [2], 3: [3]})
    flow.run()
    flow.drop(1, 3)
    result = flow.run()
    assert (result["dates"], result["held_dates"]) == (days(3), days(1))
    assert flow.rows() == {1: [1], 2: [2]}


def test_only_the_wanted_kinds_of_shard_count(bq):
    flow = Flow(bq).put({1: [1]}).put({1: [1], 2: [2]}, "intraday").define()
    flow.carry({"export_types": ["daily", "intraday"], "daily_supersedes": True})
    flow.run()

    flow.put({1: [9], 3: [9]}, "fresh").drop(1, kind="intraday")
    assert flow.run()["status"] == "idle"
    flow.put({2: [2, 2]})
    assert reasons(flow.run()) == {2: "changed"}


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


@pytest.mark.parametrize("updates", [{}, {"n": "1"}], ids=["by rebuild", "by update"])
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


def test_additional_sources_count(bq):
    flow = Flow(bq).put({1: [1], 2: [2]})
    rates = Flow(bq, sharded=False).put({1: [1], 2: [1]})
    flow.run(additional_sources=[rates.source])
    rates.put({2: [3], 7: [3]})
    assert reasons(flow.run(additional_sources=[rates.source])) == {2: "changed"}


def test_an_edit_rebuilds_nothing_unasked(bq):
    flow = Flow(bq).put({1: [1]})
    flow.run()
    flow.put({2: [2]}).define("SELECT day, -n AS n FROM source")
    assert reasons(flow.run()) == {2: "new"}
    assert reasons(flow.run(on_transform_change="rebuild")) == {1: "transform"}
    assert flow.rows() == {1: [-1], 2: [-2]}


def test_a_quiet_source_raises_after_the_work(bq, engine):
    engine.set_clock(at(1))
    flow = Flow(bq).put({1: [1]})
    engine.set_clock(at(3))
    with pytest.raises(BadRequest, match=r"has not changed for 48.0 hours, and max_source_age_hours is 36"):
        flow.run(max_source_age_hours=36)
    assert flow.rows() == {1: [1]}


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


def test_an_upstream_flow_empties_its_first_and_last_partition(bq):
    upstream = Flow(bq, name="upstream").put({1: [1], 2: [2], 3: [3]})
    upstream.run()
    flow = Flow(bq, upstream=upstream)
    flow.run()

    upstream.put({1: [], 3: []}).run()
    result = flow.run()
    assert (result["dates"], result["held_dates"]) == (days(1, 3), [])
    assert flow.rows() == {2: [2]}


def test_an_empty_date_upstream_does_not_make_expired_partitions_look_emptied(bq, engine):
    engine.set_clock(at(4))
    upstream = Flow(bq, name="upstream").put({1: [], 2: [2], 3: [3], 4: [4]})
    upstream.run(table={"partition_expiration_days": 10})
    flow = Flow(bq, upstream=upstream)
    flow.run()

    engine.set_clock(at(14))
    assert upstream.run()["status"] == "idle"
    result = flow.run()
    assert (result["status"], result["held_dates"]) == ("idle", days(2, 3))
    assert flow.rows() == {2: [2], 3: [3], 4: [4]}
