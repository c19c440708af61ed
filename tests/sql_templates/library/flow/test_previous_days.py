"""A transform that reads the days before from its own table."""

from datetime import UTC, datetime
from itertools import accumulate

import pytest
from google.api_core.exceptions import BadRequest

from tests.sql_templates.library.verify.test_verify_flow import verify
from tests.support.flows import Flow, day, days, found, reasons, statements

pytestmark = pytest.mark.slow

SOLD = {1: [1, 2], 2: [10], 4: [100], 5: [1000]}


def define(flow, amount="n"):
    flow.define(f"""
        SELECT start_date AS day, IFNULL(SUM(n), 0) AS n FROM (
          SELECT {amount} AS n FROM source
          UNION ALL
          SELECT n FROM `{flow.destination}` WHERE day = start_date - 1
        )""")


def totals(sold, times=1):
    numbers = range(min(sold), max(sold) + 1)
    sums = accumulate(times * sum(sold.get(number, [])) for number in numbers)
    return {number: [total] for number, total in zip(numbers, sums, strict=True)}


@pytest.fixture
def flow(bq):
    flow = Flow(bq).put(SOLD)
    bq.query(f"CREATE TABLE `{flow.destination}` (day DATE, n INT64) PARTITION BY day")
    define(flow)
    flow.carry({"previous_days": 1})
    return flow


def test_a_change_makes_all_later_dates_due_however_runs_are_cut(flow):
    flow.run()
    assert flow.rows() == totals(SOLD)
    assert flow.run()["status"] == "idle"
    assert verify(flow)["status"] == "equal"

    flow.put({2: [20], 6: [7]})
    assert reasons(flow.run(dry_run=True)) == {2: "changed", 3: "previous", 4: "previous", 5: "previous", 6: "new"}
    assert flow.run(max_dates_per_run=1)["dates"] == days(2, 3)
    assert flow.run()["dates"] == days(4, 5, 6)
    flow.put({1: [5]}).run_range(1, 1)
    assert flow.run()["dates"] == days(2, 3, 4, 5, 6)
    assert flow.rows() == totals(SOLD | {1: [5], 2: [20], 6: [7]})


def test_no_date_is_built_from_one_that_failed(flow):
    check = [flow.assertion("n = 13")]
    with pytest.raises(BadRequest):
        flow.run(assertions=check)
    assert flow.rows() == {1: [3]}
    assert found(flow.log()[-1])["awaits_previous"] == [3, 4, 5]
    assert found(flow.run(assertions=check, dry_run=True)) == {"failing": [2], "awaits_previous": [3, 4, 5]}
    flow.put({1: [4]}).run(assertions=check)
    assert flow.rows() == totals(SOLD | {1: [4]})


def test_totals_go_on_from_held_dates_and_a_held_date_tells_what_it_misses(flow):
    flow.run()
    flow.drop(1).put({5: [9]}).run("full")
    assert flow.rows() == totals(SOLD | {5: [9]})
    flow.drop(4).run(decision="keep_history")
    flow.put({2: [11]})
    assert found(flow.run())["in_doubt"] == [4]
    assert found(flow.run(dry_run=True))["in_doubt"] == [4]
    flow.run(decision="keep_history")
    assert (flow.rows()[4], found(flow.run())) == ([113], {"held": [1, 4]})


def test_rows_that_are_put_before_a_date_are_carried_on(flow):
    flow.run()
    flow.drop(1).bq.query(f"TRUNCATE TABLE `{flow.destination}`")
    assert found(flow.run()) == {"history_gone": [1], "previous_gone": [2, 3, 4, 5]}
    flow.bq.query(f"INSERT `{flow.destination}` VALUES ('{day(1)}', 3)")
    flow.run()
    assert flow.rows() == totals(SOLD)
    assert flow.run()["status"] == "idle"


def test_old_days_that_are_trimmed_by_hand_take_no_later_total_with_them(flow):
    flow.run()
    flow.drop(1).run()
    flow.bq.query(f"DELETE `{flow.destination}` WHERE day <= '{day(2)}'")
    assert found(flow.put({6: [7]}).run())["previous_gone"] == [2]
    assert flow.rows() == {number: total for number, total in totals(SOLD | {6: [7]}).items() if number > 2}
    assert found(flow.run(earliest_date=day(3))) == {}


def test_the_oldest_date_of_an_expiring_table_is_not_built_from_nothing(flow, engine):
    engine.set_clock(datetime(2024, 1, 6, 12, tzinfo=UTC))
    flow.bq.query(f"ALTER TABLE `{flow.destination}` SET OPTIONS (partition_expiration_days = 7)")
    flow.run()
    engine.set_clock(datetime(2024, 1, 9, 12, tzinfo=UTC))
    flow.put({2: [20]}).run("full")
    assert flow.rows() == {number: total for number, total in totals(SOLD).items() if number > 1}
    result = flow.run()
    assert (result["status"], found(result)["previous_gone"]) == ("idle", [2])


def test_a_lookup_is_priced_with_the_dates_that_follow(flow):
    prices = flow.bq.id("prices")
    flow.bq.query(f"CREATE TABLE `{prices}` AS SELECT DATE '{day(2)}' AS day, 1 AS price")
    define(flow, f"n * IFNULL((SELECT price FROM `{prices}` AS p WHERE p.day = source.day), 1)")
    flow.carry({"previous_days": 1, "lookups": [{"table": prices, "key": "day"}]})
    flow.run()
    flow.bq.query(f"UPDATE `{prices}` SET price = 2 WHERE TRUE")
    assert found(flow.run(dry_run=True, max_rebuild_gb=1e-9))["over_rebuild_budget"] == [2, 3, 4, 5]
    flow.run()
    assert flow.rows() == totals(SOLD | {2: [20]})
    assert flow.run()["status"] == "idle"


def test_a_trimmed_lookup_takes_nothing_from_the_later_totals(flow, engine):
    weights = flow.bq.id("weights")
    fill = f"CREATE OR REPLACE TABLE `{weights}` AS SELECT n AS m, 1 AS weight FROM UNNEST([1, 2, 10, 100, 1000]) AS n"
    flow.bq.query(fill)
    define(flow, f"n * (SELECT weight FROM `{weights}` WHERE m = n)")
    flow.carry({"previous_days": 1, "lookups": [weights]})
    flow.run()
    flow.bq.query(f"DELETE `{weights}` WHERE m > 1")
    with statements(engine) as seen:
        assert found(flow.run()) == {"lookup_shrank": [1, 2, 3, 4, 5]}
    assert sum(step.text.startswith("INSERT INTO") and "out_transform" in step.text for step in seen) == 1
    assert flow.rows() == totals(SOLD)
    flow.bq.query(fill)
    assert (flow.run()["status"], found(flow.run())) == ("idle", {})


def test_a_full_run_that_swaps_builds_on_the_new_rows(flow):
    flow.run()
    define(flow, "n * 1.5")
    flow.run("full")
    assert flow.rows() == totals(SOLD, times=1.5)
    assert flow.run()["status"] == "idle"
