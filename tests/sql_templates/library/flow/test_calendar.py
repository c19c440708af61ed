"""Which dates a flow has, and which sources can tell."""

import pytest
from google.api_core.exceptions import BadRequest

from tests.support.flows import Flow, days, found, reasons


def test_gaps_of_a_year_are_filled_and_a_stray_row_costs_one_date(bq):
    flow = Flow(bq, sharded=False).put({-19000: [0], -367: [1], 1: [2], 368: [3], 27000: [4]})
    assert flow.run(dry_run=True, lookback_days=3)["dates"] == days(-19000, -367, *range(1, 369), 27000)


def test_the_calendar_reaches_back_by_the_lookahead(bq):
    flow = Flow(bq).put({10: [1], 33: [2]})
    month = "DATE_TRUNC(day, MONTH)"
    flow.define(f"SELECT {month} AS day, n FROM source WHERE {month} BETWEEN start_date AND end_date", lookahead=30)
    assert flow.run(lookahead_days=30)["dates"] == days(*range(-20, 34))
    assert flow.rows() == {1: [1], 32: [2]}


def test_an_empty_main_source_holds_no_other_back(bq):
    flow, other = Flow(bq, sharded=False), Flow(bq).put({2: [2], 3: [3]})
    flow.define(f"SELECT * FROM source UNION ALL ({other.read()})").run(additional_sources=[other.source])
    assert flow.rows() == {2: [2], 3: [3]}


@pytest.mark.parametrize(
    ("zone", "first", "late", "rows"),
    [
        ("Asia/Tokyo", days(2, 3), {3: "changed", 4: "new"}, {2: [1], 3: [2, 3]}),
        ("America/Denver", days(1, 2), {2: "changed", 3: "new"}, {1: [1], 2: [2, 3]}),
    ],
)
@pytest.mark.slow
def test_a_local_day_reads_both_of_its_utc_partitions(bq, zone, first, late, rows):
    flow = Flow(bq)
    flow.source = bq.id("hits")
    bq.query(f"""CREATE TABLE `{flow.source}` (at_time TIMESTAMP, n INT64) PARTITION BY DATE(at_time);
        INSERT INTO `{flow.source}` VALUES ('2024-01-02 01:00:00', 1), ('2024-01-02 23:00:00', 2)""")
    local = f"DATE(at_time, '{zone}')"
    flow.read = lambda: f"SELECT {local} AS day, n FROM `{flow.source}` WHERE {local} BETWEEN start_date AND end_date"
    assert flow.run(time_zone=zone)["dates"] == first

    bq.query(f"INSERT INTO `{flow.source}` VALUES ('2024-01-03 02:00:00', 3)")
    assert (reasons(flow.run(time_zone=zone)), flow.rows()) == (late, rows)


def test_a_time_zone_does_not_widen_a_source_of_dates(bq):
    flow = Flow(bq, sharded=False).put({2: [2]})
    assert flow.run(time_zone="Asia/Tokyo", dry_run=True)["dates"] == days(2)


def test_rows_with_no_partition_are_reported(bq):
    flow = Flow(bq, sharded=False).put({1: [1]})
    bq.query(f"INSERT INTO `{flow.source}` VALUES (NULL, 1), (NULL, 2), ('0001-01-01', 3)")
    result = flow.run(latest_date="2024-01-01")
    assert found(result) == found(flow.log()[-1]) == {"undated_rows": []}
    assert f"left out: 3 in {flow.source}." in result["warnings"][0]


@pytest.mark.slow
def test_a_source_partitioned_by_integers_that_look_like_dates_is_refused(bq):
    flow = Flow(bq).put({1: [1]})
    flow.run()
    bq.query(f"""CREATE TABLE `{bq.id("keyed")}` (date_key INT64)
        PARTITION BY RANGE_BUCKET(date_key, GENERATE_ARRAY(20240101, 20240131, 1));
        INSERT INTO `{bq.id("keyed")}` VALUES (20240102)""")
    with pytest.raises(BadRequest, match=r"keyed is not partitioned by time but by integer range"):
        flow.run(additional_sources=[bq.id("keyed")])


def test_a_wider_window_holds_and_rebuilds_by_its_own_source_alone(bq):
    flow, rates = Flow(bq, sharded=False).put({number: [number] for number in range(1, 6)}), Flow(bq)
    rates.put({1: [10], 2: [20], 4: [40]}).define_window(2, 0)
    flow.define(f"SELECT * FROM source UNION ALL SELECT * FROM ({rates.read(lookback=2)}) WHERE FALSE")
    narrow = {"additional_sources": [rates.source]}
    wide = {**narrow, "wider_windows": [{"table": rates.source, "lookback_days": 2}]}
    flow.run(**narrow)
    rates.drop(1)
    widened = flow.run(**wide)
    assert (reasons(widened), widened["held_dates"]) == ({4: "changed", 5: "changed"}, days(1, 2, 3))
    flow.put({4: [4, 4]})
    assert flow.run(**wide)["dates"] == days(4)
    with pytest.raises(BadRequest, match="Each must name a source"):
        flow.run(wider_windows=wide["wider_windows"])


def test_sources_that_change_places_keep_what_each_has_lost(bq):
    flow, other = Flow(bq).put({1: [1], 2: [2]}), Flow(bq, sharded=False).put({1: [10], 2: [20]})
    flow.define(f"SELECT * FROM source UNION ALL ({other.read()})").run(additional_sources=[other.source])
    flow.drop(1)
    for mode, built in (("incremental", []), ("full", days(2))):
        options = {"execution_mode": mode, "additional_sources": [flow.source]}
        result = bq.run_flow(other.source, flow.transform, flow.destination, options)
        assert (result["dates"], result["held_dates"]) == (built, days(1))
    assert flow.rows() == {1: [1, 10], 2: [2, 20]}


def test_a_changed_date_outside_the_bounds_is_named(bq):
    flow = Flow(bq).put({1: [1], 2: [2], 3: [3]})
    flow.run()
    result = flow.put({1: [5], 3: [6]}).run(earliest_date="2024-01-03")
    assert (result["dates"], found(result)) == (days(3), {"out_of_bounds": [1]})
