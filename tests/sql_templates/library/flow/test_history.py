"""History outlives the source: what is held, what is followed, and what waits for a decision."""

from datetime import UTC, datetime

import pytest
from google.api_core.exceptions import BadRequest

from tests.support.flows import Flow, days, found, observing, reasons

TOTALS = "SELECT day, COUNT(*) AS n FROM source GROUP BY day"


def counting(bq, last, rows=8, **options):
    """A flow that has counted the rows of days 1 to `last` of a partitioned source."""
    flow = Flow(bq, sharded=False).put({number: list(range(rows)) for number in range(1, last + 1)}).define(TOTALS)
    flow.run(**options)
    return flow


def keep(flow, rows_by_day):
    return flow.put({number: list(range(rows)) for number, rows in rows_by_day.items()})


def counts(flow):
    return [total for [total] in flow.rows().values()]


def test_retention_is_mentioned_once_and_a_late_row_does_not_undo_it(bq):
    flow = counting(bq, 6)
    assert found(flow.drop(1, 2).run()) == {"first_loss": [1, 2], "held": [1, 2]}
    result = flow.drop(3).run()
    assert (found(result), result["warnings"], result["status"]) == ({"held": [1, 2, 3]}, [], "idle")

    result = keep(flow, {-5: 1, 2: 1}).run("full")
    assert (found(result), counts(flow)) == ({"held": [1, 3], "in_doubt": [2]}, [1, 8, 8, 8, 8, 8, 8])
    assert "2024-01-02" in result["warnings"][0]
    assert found(flow.drop(2).run(dry_run=True))["in_doubt"] == [2]
    assert found(flow.run(decision="keep_history")) == found(flow.run()) == {"held": [1, 2, 3]}


@pytest.mark.slow
def test_a_lost_input_is_followed_again_once_it_has_grown_back(bq):
    flow = counting(bq, 3)
    assert found(flow.drop(1, 2, 3).run()) == {"in_doubt": [1, 2, 3]}
    result = keep(flow, {1: 4, 2: 3, 3: 9}).run()
    assert (reasons(result), found(result)) == ({1: "changed", 3: "changed"}, {"in_doubt": [2]})
    assert reasons(flow.run(decision="rebuild")) == {2: "decided"}
    assert (counts(flow), flow.run()["findings"]) == ([4, 3, 9], [])


def test_deletions_on_purpose_are_followed_where_retention_cannot_be_the_cause(bq):
    flow = counting(bq, 9)
    result = keep(flow, {1: 7, 3: 4, 5: 0, 6: 0, 9: 1}).run()
    assert (result["dates"], found(result)) == (days(3, 5, 9), {"in_doubt": [1, 6]})
    assert flow.rows() == {1: [8], 2: [8], 3: [4], 4: [8], 6: [8], 7: [8], 8: [8], 9: [1]}


@pytest.mark.slow
def test_days_that_are_eaten_from_the_oldest_end_are_in_doubt_until_one_is_kept(bq):
    flow = counting(bq, 4)
    assert found(keep(flow, {1: 6}).run()) == {"in_doubt": [1]}
    assert found(keep(flow, {1: 0}).run(dry_run=True)) == {"in_doubt": [1]}
    flow.run(decision="keep_history")
    assert found(keep(flow, {2: 7}).run()) == {"held": [1, 2]}
    assert found(keep(flow, {3: 7}).run(dry_run=True)) == {"held": [1, 2, 3]}
    assert counts(flow) == [8, 8, 8, 8]


def test_a_stray_old_row_does_not_hide_the_oldest_date(bq):
    flow = counting(bq, 3)
    keep(flow, {-400: 1}).run()
    assert found(keep(flow, {1: 6}).run()) == {"in_doubt": [1]}


def test_thinning_old_days_is_not_taken_for_a_deletion(bq):
    flow = counting(bq, 5)
    assert found(keep(flow, {1: 5, 2: 5, 3: 5}).run(dry_run=True)) == {"in_doubt": [1, 2, 3]}
    assert keep(flow, {4: 5, 5: 5}).run(dry_run=True)["dates"] == days(2, 3, 4, 5)


@pytest.mark.slow
def test_a_purge_that_misses_a_night_destroys_nothing(bq):
    flow = counting(bq, 5)
    flow.drop(1).run()
    assert found(flow.drop(3).run()) == {"held": [1], "in_doubt": [3]}
    flow.run(decision="keep_history")
    assert (found(flow.drop(4).run()), counts(flow)) == ({"held": [1, 3, 4]}, [8] * 5)


def test_hours_that_expire_are_routine_even_while_the_day_gains_rows(bq, engine):
    engine.set_clock(datetime(2024, 1, 1, 12, tzinfo=UTC))
    flow = Flow(bq)
    flow.source = bq.id("hits")
    bq.query(f"""CREATE TABLE `{flow.source}` (at_time TIMESTAMP) PARTITION BY TIMESTAMP_TRUNC(at_time, HOUR)
        OPTIONS (partition_expiration_days = 1);
        INSERT INTO `{flow.source}` VALUES ('2024-01-01 03:00:00'), ('2024-01-01 09:00:00')""")
    flow.read = lambda: f"SELECT DATE(at_time) AS day FROM `{flow.source}` WHERE DATE(at_time) >= start_date"
    flow.define(f"{TOTALS} HAVING day <= end_date").run()

    engine.set_clock(datetime(2024, 1, 2, 6, tzinfo=UTC))
    bq.query(f"INSERT INTO `{flow.source}` SELECT TIMESTAMP '2024-01-01 23:00:00' FROM UNNEST([1, 2, 3])")
    assert flow.run()["held_dates"] == days(1)
    assert flow.rows() == {1: [2]}


def test_an_adopted_date_whose_first_hours_have_expired_is_held(bq):
    flow = Flow(bq)
    flow.source = bq.id("hits")
    bq.query(f"""CREATE TABLE `{flow.source}` (at_time TIMESTAMP) PARTITION BY TIMESTAMP_TRUNC(at_time, HOUR);
        INSERT INTO `{flow.source}` VALUES ('2024-01-01 20:00:00'), ('2024-01-02 09:00:00');
        CREATE TABLE `{flow.destination}` PARTITION BY day AS
        SELECT day, 5 AS n FROM UNNEST([DATE '2024-01-01', DATE '2024-01-02']) AS day""")
    flow.read = lambda: f"SELECT DATE(at_time) AS day FROM `{flow.source}` WHERE DATE(at_time) >= start_date"
    flow.define(f"{TOTALS} HAVING day <= end_date").run("full")
    assert flow.rows() == {1: [5], 2: [1]}


@pytest.mark.slow
def test_a_month_that_loses_its_first_days_is_held_whole(bq):
    bq.query(f"CREATE TABLE `{bq.id('src')}` (day DATE, n INT64) PARTITION BY DATE_TRUNC(day, MONTH)")
    flow = Flow(bq, sharded=False).put({1: [1], 2: [2], 20: [3] * 9, 25: [3], 40: [4]})
    flow.run()
    assert found(flow.drop(1, 2).run()) == {"in_doubt": [1, 2, 20, 25]}
    assert list(flow.rows()) == [1, 2, 20, 25, 40]


@pytest.mark.slow
def test_a_lost_shard_holds_every_date_that_read_it(bq):
    flow = Flow(bq).put({1: [1], 2: [2], 3: [3], 4: [4]}).define_window(1, 0)
    flow.carry({"lookback_days": 1})
    flow.run()
    flow.drop(2)
    flow.put({1: [10]})
    result = flow.run("full")
    assert (result["dates"], found(result)) == (days(1, 4), {"in_doubt": [2, 3]})
    assert flow.rows() == {1: [10], 2: [1, 2], 3: [2, 3], 4: [3, 4]}

    assert flow.run_range(3, 3, allow_history_loss=True)["held_dates"] == []
    assert found(flow.put({3: [30]}).run()) == {"in_doubt": [2]}
    assert flow.rows() == {1: [10], 2: [1, 2], 3: [30], 4: [4, 30]}


@pytest.mark.slow
def test_a_held_date_reports_a_change_that_it_cannot_take(bq):
    flow = Flow(bq).put({1: [1], 2: [2], 3: [3]}).define_window(1, 0)
    flow.run()
    flow.drop(1).run()
    # The window was there all along, and is only now declared.
    flow.carry({"lookback_days": 1})
    assert (found(result := flow.run()), reasons(result)) == ({"held": [1, 2]}, {3: "changed"})
    assert found(flow.put({2: [20]}).run()) == {"held": [1], "in_doubt": [2]}
    assert found(flow.run(decision="keep_history")) == {"held": [1, 2]}
    assert found(flow.put({2: [21]}).run(dry_run=True))["in_doubt"] == [2]


def test_neither_a_worse_kind_of_shard_nor_late_rows_replace_an_expired_one(bq):
    flow = Flow(bq).put({1: [1, 1], 2: [2, 2, 2], 3: [3, 3, 3], 4: [4, 4, 4]}).put({1: [1]}, "intraday")
    flow.run()
    flow.drop(1)
    result = flow.put({2: [9], 4: [9]}).run("full")
    assert (result["held_dates"], found(result)["in_doubt"]) == (days(1, 2), [2])
    assert flow.rows() == {1: [1, 1], 2: [2, 2, 2], 3: [3, 3, 3], 4: [9]}


@pytest.mark.slow
def test_the_losses_of_a_listed_source_hold_nothing(bq):
    flow = Flow(bq).put({1: [1], 2: [2]})
    staging = Flow(bq, sharded=False).put({1: [1], 2: [1]})
    flow.define().carry({"additional_sources": [staging.source]})
    flow.run()
    staging.drop(1, 2)
    flow.put({2: [20]}).drop(1)
    assert "allow_history_loss" in flow.run()["warnings"][0]
    with pytest.raises(BadRequest, match=r"allow_history_loss lists \S+typo, but the sources are"):
        flow.run(allow_history_loss=[bq.id("typo")])

    assert found(flow.run(allow_history_loss=[staging.source])) == {"held": [1]}
    assert flow.rows() == {1: [1], 2: [20]}


@pytest.mark.parametrize("table", [None, {"clustering_column_list": ["n"]}], ids=["in place", "by swap"])
@pytest.mark.slow
def test_an_input_that_shrinks_between_plan_and_read_is_held(bq, engine, table):
    flow = counting(bq, 3)
    pending = [lambda: keep(flow, {1: 5, 3: 9})]

    def trim_before_the_first_transaction(step):
        if pending and step.text.startswith("BEGIN TRANSACTION"):
            pending.pop()()

    with observing(engine, trim_before_the_first_transaction):
        result = flow.run("full", table)
    assert (result["dates"], result["held_dates"], counts(flow)) == (days(2, 3), days(1), [8, 8, 9])


@pytest.mark.slow
def test_an_upstream_flow_vouches_for_what_it_emptied_or_found_deleted(bq):
    upstream = Flow(bq, name="upstream").put({1: [1], 2: [1, 2], 3: [3], 4: [4]})
    upstream.run()
    flow = Flow(bq, upstream=upstream)
    flow.run()

    bq.query(f"DELETE FROM `{upstream.destination}` WHERE day = '2024-01-02' AND n = 1")
    upstream.put({1: [], 4: []}).run()
    result = flow.run()
    assert (result["dates"], result["findings"]) == (days(1, 2, 4), [])
    assert flow.rows() == {2: [2], 3: [3]}


@pytest.mark.slow
def test_an_upstream_flow_does_not_vouch_for_expiry_or_for_what_it_never_had(bq, engine):
    engine.set_clock(datetime(2024, 1, 6, tzinfo=UTC))
    upstream = Flow(bq, name="upstream").put({1: [], 2: [2], 3: [3], 4: [4, 4, 4], 5: [5]})
    upstream.run(table={"partition_expiration_days": 10})
    flow = Flow(bq, upstream=upstream)
    flow.run()

    engine.set_clock(datetime(2024, 1, 13, 12, tzinfo=UTC))
    upstream.run()
    assert flow.run()["held_dates"] == days(2)

    bq.query(f"DROP TABLE `{upstream.destination}`; DROP TABLE `{upstream.state}`")
    upstream.drop(2, 3, 4).run()
    assert flow.run()["held_dates"] == days(2, 3, 4)
    assert flow.rows() == {2: [2], 3: [3], 4: [4, 4, 4], 5: [5]}
