"""What a refresh must not destroy."""

import pytest
from google.api_core.exceptions import GoogleAPICallError

from tests.sql_templates.library.whole.support import TOTALS, Totals, codes, why
from tests.support.flows import Flow, found

pytestmark = pytest.mark.slow


def test_lost_input_rows_hold_the_table_until_a_decision_or_a_refill(bq):
    totals = Totals(bq).add((1, "a", 1), (2, "a", 2), (3, "a", 4), (4, "a", 8))
    totals.run()
    totals.query("DELETE FROM `~.orders` WHERE amount = 4")
    assert (codes(totals.run()), totals.rows()) == ([], [("a", 11)])

    totals.add((5, "a", 16)).query("DELETE FROM `~.orders` WHERE amount = 1")
    assert codes(totals.run(dry_run=True)) == ["at_risk"]
    assert [codes(totals.run()), codes(totals.run(execution_mode="full"))] == [["in_doubt"]] * 2
    assert [codes(totals.run(decision="keep_history")), codes(totals.run())] == [["held"]] * 2
    assert totals.rows() == [("a", 11)]

    totals.add((1, "a", 1))
    assert (codes(totals.run()), totals.rows()) == ([], [("a", 27)])

    totals.query("TRUNCATE TABLE `~.orders`")
    assert (codes(totals.run()), totals.rows()) == (["in_doubt"], [("a", 27)])
    assert (why(totals.run(allow_history_loss=[totals.orders])), totals.rows()) == ("retry", [])


def test_neither_a_past_allowance_nor_another_input_lets_history_go(bq):
    totals = Totals(bq).add((1, "a", 1), (2, "a", 2))
    totals.run(allow_history_loss=True)
    totals.query("DELETE FROM `~.orders` WHERE amount = 1")
    assert codes(totals.run()) == ["in_doubt"]

    totals.query("CREATE TABLE `~.copied` AS SELECT * FROM `~.orders`")
    totals.define(TOTALS.replace("orders", "`~.copied`")).options = {"lookups": [bq.id("copied")]}
    assert (codes(totals.run()), totals.rows()) == (["in_doubt"], [("a", 3)])


def test_tables_that_shrink_by_their_own_rules_ask_nothing(bq):
    open_orders = Totals(bq, "SELECT * FROM orders WHERE amount > 0", "open").add(*[(n, "a", n) for n in (1, 2, 3)])
    open_orders.run()
    counted = Totals(bq, "SELECT COUNT(*) AS n FROM `~.open`", "counted")
    counted.options = {"lookups": [open_orders.destination]}
    counted.run()

    open_orders.query("UPDATE `~.orders` SET amount = 0 WHERE amount < 3")
    assert [codes(open_orders.run()), codes(counted.run()), counted.rows()] == [[], [], [(1,)]]
    open_orders.query("DELETE FROM `~.orders` WHERE amount = 0")
    assert codes(open_orders.run()) == ["unchanged"]


def test_changes_by_hand_are_noticed(bq):
    totals = Totals(bq).add((1, "a", 1), (1, "b", 2))
    totals.run()
    for statement, reason, expected in [
        ("ALTER TABLE `~.totals` SET OPTIONS (description = 'Mine')", None, []),
        ("UPDATE `~.totals` SET total = 0 WHERE TRUE", "edited", ["edited_by_hand"]),
        ("TRUNCATE TABLE `~.totals`", "edited", ["edited_by_hand"]),
        ("DROP TABLE `~.totals`", "missing", []),
        ("CREATE OR REPLACE TABLE `~.totals` AS SELECT 'a' AS customer, 1 AS total", "edited", []),
        ("DROP TABLE `~.bqtools_state_totals`", "new", []),
        ("INSERT INTO `~.bqtools_state_totals` SELECT * FROM `~.bqtools_state_totals`", None, []),
    ]:
        totals.query(statement)
        result = totals.run()
        assert (why(result), codes(result), totals.rows()) == (reason, expected, [("a", 1), ("b", 2)]), statement

    totals.query("INSERT INTO `~.totals` VALUES ('typed in', 9)")
    assert (codes(totals.run()), len(totals.rows())) == (["in_doubt"], 3)
    assert (why(totals.run(decision="rebuild")), len(totals.rows())) == ("decided", 2)


def test_a_flow_that_changes_its_kind_keeps_its_history(bq):
    flow = Flow(bq, sharded=False).put({1: [1], 2: [2], 3: [3]})
    flow.run()
    flow.drop(1).run()
    table = Totals(bq, "SELECT day, n FROM `~.src`", "out")
    table.options = {"lookups": [flow.source]}
    assert codes(table.run()) == ["in_doubt"]
    assert found(flow.define().run())["held"] == [1]

    flow.put({1: [1]})
    assert why(table.define("SELECT day, n FROM `~.src`").run()) is not None
    assert table.run()["status"] == "idle"

    flow.drop(1).put({4: [4]}).define().run()
    assert flow.rows() == {1: [1], 2: [2], 3: [3], 4: [4]}
    assert codes(table.define("SELECT day, n FROM `~.src`").run()) == ["in_doubt"]


def test_any_layout_follows_the_options_and_keeps_what_the_table_had(bq):
    select = "SELECT day, TIMESTAMP(day) AS paid_at, customer, amount FROM orders"
    totals = Totals(bq, select).add((1, "a", 1), (40, "b", 2))
    totals.query(f"""CREATE TABLE `~.totals` CLUSTER BY customer OPTIONS (description = 'Mine', labels = [('a', 'b')])
        AS {select.replace("orders", "`~.orders`")}""")
    totals.query("GRANT `roles/bigquery.dataViewer` ON TABLE `~.totals` TO 'user:ann@example.com'")

    for options, unit in [
        ({"partition_expression": "date_trunc( `day`, month )", "require_partition_filter": True}, "MONTH"),
        ({"partition_expression": "TIMESTAMP_TRUNC(paid_at, HOUR)"}, "HOUR"),
        ({"partition_expression": "RANGE_BUCKET(amount, GENERATE_ARRAY(0, 9, 3))"}, 3),
        (None, None),
    ]:
        assert totals.run(options)["rows_written"] == 2
        table = totals.table()
        by_range = table.range_partitioning and table.range_partitioning.range_.interval
        assert (table.time_partitioning.type_ if table.time_partitioning else by_range) == unit
        assert totals.run(options, execution_mode="full")["rows_written"] == 2
        assert totals.table().created == table.created
    assert (table.description, table.labels, table.clustering_fields) == ("Mine", {"a": "b"}, ["customer"])
    assert [binding["members"] for binding in bq.client.get_iam_policy(table).bindings] == [{"user:ann@example.com"}]

    totals.query(
        "CREATE ROW ACCESS POLICY everyone ON `~.totals` GRANT TO ('allAuthenticatedUsers') FILTER USING (TRUE)"
    )
    assert totals.define(select.replace("amount", "amount, 1 AS one")).run()["rows_written"] == 2
    with pytest.raises(GoogleAPICallError, match="row access policies"):
        totals.define(TOTALS).run()
    assert len(totals.rows()[0]) == 5
