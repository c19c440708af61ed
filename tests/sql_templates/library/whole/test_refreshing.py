"""When a table is refreshed, and when it is left alone."""

import re
from datetime import datetime

import pytest
from google.api_core.exceptions import GoogleAPICallError

from tests.docs.test_docs import blocks
from tests.sql_templates.library.whole.support import TOTALS, Totals, codes, why
from tests.support.flows import Flow, observing

pytestmark = pytest.mark.slow
LOTS = "GENERATE_ARRAY(1, 12000)"


def test_a_table_follows_its_inputs_and_is_idle_otherwise(bq):
    totals = Totals(bq).add((1, "a", 1), (2, "a", 2), (2, "b", 5))
    planned = totals.run(dry_run=True)
    assert (planned["status"], why(planned), planned["dates"]) == ("planned", "new", [])
    assert [table.table_id for table in bq.client.list_tables(bq.dataset)] == ["orders"]

    first = totals.run()
    assert (first["status"], why(first), first["rows_written"], codes(first)) == ("ok", "new", 2, [])
    assert totals.rows() == [("a", 3), ("b", 5)]
    assert totals.run()["status"] == "idle"

    totals.add((3, "b", 1))
    assert why(totals.run()) == "changed"
    assert totals.rows() == [("a", 3), ("b", 6)]

    totals.query("UPDATE `~.orders` SET amount = amount WHERE TRUE")
    totals.define(f"-- A comment.\n{TOTALS}")
    assert totals.run()["status"] == "idle"

    totals.define(TOTALS.replace("SUM(amount)", "MAX(amount) AS most, MIN(day)"))
    assert why(totals.run()) == "transform"
    assert [field.name for field in totals.table().schema] == ["customer", "most", "total"]
    assert totals.run()["status"] == "idle"
    assert [(row["status"], why(row)) for row in totals.log()] == [
        ("ok", "new"),
        ("idle", None),
        ("ok", "changed"),
        ("idle", None),
        ("ok", "transform"),
        ("idle", None),
    ]


def test_an_idle_call_costs_no_more_than_that_of_a_dated_flow(bq, engine):
    def cost(call):
        steps = []
        with engine.meter.record() as bills, observing(engine, steps.append):
            assert call()["status"] == "idle"
        return sum(step.is_job for step in steps), sum(bill.billed() for bill in bills)

    totals, flow = Totals(bq).add((1, "a", 1)), Flow(bq).put({1: [1]})
    totals.run(), flow.run(batch_days=9)
    (jobs, billed), (dated_jobs, dated_billed) = cost(totals.run), cost(lambda: flow.run(batch_days=9))
    assert jobs <= dated_jobs
    assert billed <= dated_billed


def test_streamed_rows_and_changes_during_a_refresh_are_not_missed(bq, engine):
    totals = Totals(bq, TOTALS.replace("GROUP", "WHERE day > '2000-01-01' GROUP")).add((1, "a", 1))
    totals.run()
    bq.client.insert_rows_json(totals.orders, [{"day": "2024-01-02", "customer": "a", "amount": 2}])
    assert (why(totals.run()), totals.rows()) == ("streaming", [("a", 3)])
    assert why(totals.run()) is None

    engine.flush_streaming()
    totals.query("ALTER TABLE `~.orders` SET OPTIONS (require_partition_filter = TRUE)")
    assert why(totals.run()) == "changed"
    assert why(totals.run()) is None
    bq.client.insert_rows_json(totals.orders, [{"day": "2024-01-02", "customer": "a", "amount": 4}])
    assert (why(totals.run()), totals.rows()) == ("streaming", [("a", 7)])
    engine.flush_streaming()

    totals.query("CREATE TABLE `~.numbers` AS SELECT 1 AS n")
    other = Totals(bq, "SELECT SUM(n) AS n FROM `~.numbers`", "sum")
    other.options = {"lookups": [bq.id("numbers")]}

    def change(step):
        if step.text.startswith(f"INSERT INTO `{other.destination}`"):
            other.query("UPDATE `~.numbers` SET n = 2 WHERE TRUE")

    with observing(engine, change):
        other.run()
    other.query("UPDATE `~.numbers` SET n = 1 WHERE TRUE")
    assert (why(other.run()), other.rows()) == ("changed", [(1,)])


def test_a_large_input_is_not_read_to_compare_it_and_budgets_hold(bq, engine):
    engine.set_clock(datetime(2024, 2, 1, 21))
    totals = Totals(bq).add((1, "a", 1))
    totals.options |= {"time_zone": "Europe/Helsinki", "max_rebuild_gb": 0}
    with pytest.raises(GoogleAPICallError, match="more than max_source_gb"):
        totals.run(max_source_gb=1e-9)
    totals.run()

    totals.add((2, "a", 1))
    waiting = totals.run()
    assert (waiting["status"], codes(waiting), totals.rows()) == ("idle", ["pending"], [("a", 1)])
    engine.set_clock(datetime(2024, 2, 1, 22, 1))
    assert (why(totals.run()), totals.rows()) == ("changed", [("a", 2)])

    totals.options["max_rebuild_gb"] = 100
    assert why(totals.run(refresh_daily=True)) is None
    engine.set_clock(datetime(2024, 2, 2, 22, 1))
    assert why(totals.run()) is None
    assert why(totals.run(refresh_daily=True)) == "daily"
    assert why(totals.run(execution_mode="full", max_source_gb=1e-9)) == "full"

    totals.query(f"INSERT INTO `~.orders` SELECT DATE '2024-01-03', REPEAT('x', 1000), 0 FROM UNNEST({LOTS})")
    with engine.meter.record() as bills:
        assert why(totals.run()) == "changed"
    assert sum(bill.billed() > 10 * 2**20 and bool(bill.parts(totals.orders)) for bill in bills) == 1


def test_inputs_that_cannot_be_watched_are_never_left_stale_in_silence(bq, engine):
    totals = Totals(bq).add((1, "a", 1), (1, "b", 1), (1, "c", 1))
    totals.options = {}
    totals.run()
    totals.add((2, "a", 1))
    unlisted = totals.run()
    assert (why(unlisted), codes(unlisted), totals.rows()[0]) == ("unwatched", ["unwatched"], ("a", 2))

    totals.query("CREATE VIEW `~.seen` AS SELECT * FROM `~.orders`")
    totals.define(TOTALS.replace("orders", "`~.seen`")).options = {"lookups": [bq.id("seen")]}
    engine.set_clock(datetime(2030, 1, 1))
    totals.run()
    totals.query("DELETE FROM `~.orders` WHERE customer != 'a'")
    assert codes(totals.run()) == ["unversioned"]
    engine.set_clock(datetime(2030, 1, 2))
    assert (codes(totals.run()), len(totals.rows())) == (["in_doubt", "unversioned"], 3)


def test_options_of_the_other_kind_are_refused_by_name(bq):
    totals = Totals(bq)
    for options, table, message in [
        ({"lookback_days": 1, "batch_days": 2}, None, "Only run_flow takes batch_days, lookback_days"),
        ({"execution_mode": "date_range"}, None, "has no dates"),
        ({"lookups": [{"table": totals.orders, "key": "day"}]}, None, "Leave the key out"),
        ({"allow_history_loss": [bq.id("order")]}, None, "not among the lookups"),
        ({}, {"partition_expression": "customer"}, "cannot be partitioned by"),
        ({}, {"require_partition_filter": True}, "need a partition_expression"),
    ]:
        with pytest.raises(GoogleAPICallError, match=message):
            totals.run(table, dry_run=True, **options)
    with pytest.raises(GoogleAPICallError, match="refresh_daily is for refresh_table"):
        Flow(bq).put({1: [1]}).run(refresh_daily=True)


def test_a_dated_flow_can_read_a_table_and_equal_rows_make_nothing_due(bq):
    totals = Totals(bq, "SELECT day, MAX(amount) AS n FROM orders GROUP BY day").add((1, "a", 5), (2, "a", 7))
    by_day = {"partition_expression": "day"}
    totals.run(by_day)
    flow = Flow(bq, upstream=totals)
    flow.run()

    modified = totals.add((1, "b", 1)).table().modified
    same = totals.run(by_day)
    assert (same["status"], codes(same), totals.table().modified) == ("ok", ["unchanged"], modified)
    assert flow.run()["status"] == "idle"

    totals.add((1, "b", 6)).run(by_day)
    flow.run()
    assert flow.rows() == {1: [6], 2: [7]}


def test_a_view_is_checked_when_something_changed_or_it_failed(bq):
    view = Totals(bq).add((1, "a", 1))
    view.query(f"CREATE VIEW `{view.destination}` AS SELECT * FROM `{view.transform}`()")
    view.options["assertions"] = [view.assertion("total < 0")]
    assert [why(view.check()), why(view.check())] == ["new", None]

    view.add((2, "a", -5))
    for _ in range(2):
        with pytest.raises(GoogleAPICallError, match=r'returned 1 row\. For example: .*"total":-4'):
            view.check()
    view.assertion("total < -9")
    assert [why(view.check()), why(view.check())] == ["retry", None]
    view.assertion("total < -8")
    assert why(view.check()) == "transform"
    assert '"total"' not in str(view.log()) + str(view.query("SELECT * FROM `~.bqtools_state_totals`"))
    with pytest.raises(GoogleAPICallError, match="VIEW, not a table"):
        view.run()


def test_dates_before_the_days_that_a_table_reads_are_neither_priced_nor_missed(bq, engine):
    engine.set_clock(datetime(2024, 1, 10))
    recent = Totals(bq, "SELECT SUM(amount) AS total FROM orders WHERE day >= CURRENT_DATE() - 2")
    recent.add(*[(number, "a", number) for number in range(1, 11)])
    whole_price = recent.run(dry_run=True)["source_bytes"]
    recent.options = {"lookups": [{"table": recent.orders, "days": 2}]}
    assert recent.run()["source_bytes"] == whole_price * 3 // 10

    recent.add((10, "b", 1)).query("DELETE FROM `~.orders` WHERE day < '2024-01-08'")
    assert (codes(recent.run()), recent.rows()) == ([], [(28,)])
    recent.query("DELETE FROM `~.orders` WHERE day = '2024-01-08'")
    assert (codes(recent.run()), recent.rows()) == (["in_doubt"], [(28,)])


def test_the_examples_of_the_manual(bq):
    def run(sql):
        sql = sql.replace("acme-data.eu", bq.library)
        return bq.query(re.sub(r"acme-data\.(raw|marts)", bq.dataset, sql))

    run("CREATE TABLE `acme-data.raw.orders` AS SELECT 1 AS customer_id, 5 AS amount")
    results = [run(sql)[0] for sql in blocks("docs/tables.md", "sql")]
    assert [(result["status"], result["rows_written"], codes(result)) for result in results] == [
        ("ok", 1, []),
        ("ok", 0, []),
    ]
