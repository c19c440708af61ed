"""verify_flow compares a table with its transform, and says why a date differs."""

import json

import pytest
from google.api_core.exceptions import BadRequest

from tests.support.flows import Flow, day, days, statements

pytestmark = pytest.mark.slow


def verify(flow, execution=None, **options):
    ids = {"source": flow.source, "transform": flow.transform, "table": flow.destination}
    call = f"CALL {flow.bq.routine('verify_flow')}(@source, @transform, @table, PARSE_JSON(@a), PARSE_JSON(@b))"
    [row] = flow.bq.query(call, **ids, a=json.dumps(execution, default=str), b=json.dumps(options))
    return row


def by_day(result):
    return {(each["date"] - day(0)).days: each for each in result["dates"]}


def verdicts(result):
    """Of the dates that are not equal."""
    return {number: each["verdict"] for number, each in by_day(result).items() if each["verdict"] != "equal"}


def left_out(result):
    return {each["name"]: each["reason"] for each in result["left_out"]}


def edit(flow, *changes):
    flow.bq.query(";".join(change.replace("~", f"`{flow.destination}`") for change in changes))


@pytest.fixture
def flow(bq):
    return Flow(bq, sharded=False).put({1: [1, 1, 2], 2: [3], 3: [4, 5]})


def test_duplicates_count_and_nothing_is_written(flow, engine):
    flow.run(table={"require_partition_filter": True})
    with statements(engine) as seen:
        result = verify(flow)
    assert (result["status"], list(by_day(result)), verdicts(result)) == ("equal", [1, 2, 3], {})
    assert {step.text.split()[0] for step in seen} <= {"CALL", "SELECT", "WITH"}
    assert sum(step.is_job for step in seen) <= 12

    edit(flow, "DELETE ~ WHERE day = '2024-01-01'", "INSERT ~ SELECT DATE '2024-01-01', n FROM UNNEST([1, 2, 2]) AS n")
    result = verify(flow)
    assert (result["status"], verdicts(result)) == ("different", {1: "stale"})
    gap = by_day(result)[1]["difference"]
    assert (gap["extra_rows"], gap["missing_rows"], gap["columns"]) == (1, 1, ["n"])
    assert [json.loads(gap[row]) for row in ("extra_row", "missing_row")] == [
        {"day": "2024-01-01", "n": 2},
        {"day": "2024-01-01", "n": 1},
    ]
    assert len(flow.log()) == 1


@pytest.mark.parametrize("batch_days", [1, 366])
def test_a_transform_that_depends_on_its_range_is_found_however_it_was_built(flow, batch_days):
    flow.define("SELECT day, SUM(n) OVER (ORDER BY day) AS n FROM source").run(batch_days=batch_days)
    assert verdicts(verify(flow)) == {2: "range_dependent", 3: "range_dependent"}


def test_held_due_and_lacking_dates_are_told_apart(bq):
    flow = Flow(bq).put({number: [number] for number in range(1, 9)})
    flow.run()
    flow.drop(1).put({8: [80], 7: [7]})
    edit(flow, "DELETE ~ WHERE day = '2024-01-03'")

    result = verify(flow, days=2, sample=1)
    assert (result["held_dates"], result["due_dates"]) == (days(1), days(3, 7, 8))
    assert verdicts(result) == {3: "due", 8: "due"}
    assert [by_day(result)[number]["reason"] for number in (3, 7, 8)] == ["missing", "changed", "changed"]
    assert len(result["dates"]) == 4
    assert 1 not in by_day(result)


def test_a_date_that_was_built_empty_is_stale_once_the_transform_has_rows_for_it(flow):
    flow.define("SELECT * FROM source WHERE n != 3").run()
    flow.define()
    result = verify(flow, {"on_transform_change": "keep"}, days=0, sample=1)
    assert verdicts(result) == {2: "stale"}
    assert (by_day(result)[2]["table_rows"], by_day(result)[2]["transform_rows"]) == (0, 1)


def test_dates_that_were_not_rebuilt_after_an_edit_are_stale(flow):
    flow.run()
    flow.define("SELECT day, IF(n = 3, 30, n) AS n FROM source")
    assert verdicts(verify(flow)) == {2: "due"}
    flow.run(max_rebuild_gb=0, decision="keep_history")
    result = verify(flow)
    assert (verdicts(result), by_day(result)[2]["reason"]) == ({2: "stale"}, "outdated")


def test_a_changed_lookup_is_seen_and_left_for_the_next_run(flow):
    rates = flow.bq.id("rates")
    flow.bq.query(f"CREATE TABLE `{rates}` AS SELECT 3 AS n, 1 AS rate")
    flow.define(f"SELECT day, n, rate FROM source LEFT JOIN `{rates}` USING (n)")
    flow.carry({"lookups": [{"table": rates, "key": "n"}]})
    flow.run()
    flow.bq.query(f"UPDATE `{rates}` SET rate = 2 WHERE TRUE")

    def modified():
        return {name: flow.bq.client.get_table(flow.bq.id(name)).modified for name in flow.own_tables()}

    before = modified()
    result = verify(flow)
    assert (verdicts(result), by_day(result)[2]["reason"]) == ({2: "due"}, "lookup")
    assert modified() == before


def test_a_failing_date_is_named_and_keeps_no_other_from_being_compared(flow):
    flow.define("SELECT day, DIV(60, n - 3) AS n FROM source")
    with pytest.raises(BadRequest):
        flow.run()
    result = verify(flow)
    assert (result["status"], result["failing_dates"], list(by_day(result))) == ("different", days(2), [1, 3])
    assert verdicts(result) == {}


def test_columns_that_cannot_be_compared_are_named_and_the_rest_still_are(flow):
    volatile = "CURRENT_TIMESTAMP() AS made_at, GENERATE_UUID() AS id, RAND() AS lot, FALSE AS is_final, 1 AS version"
    flow.define(f"SELECT day, n, {volatile} FROM source").run()
    edit(
        flow, "ALTER TABLE ~ ADD COLUMN note STRING", "UPDATE ~ SET note = 'x', is_final = TRUE, version = 2 WHERE TRUE"
    )
    edit(flow, "UPDATE ~ SET n = NULL WHERE n = 3")

    result = verify(flow, {"settle_updates": {"is_final": "TRUE"}}, ignore_columns=["Version"])
    assert verdicts(result) == {2: "stale"}
    assert left_out(result) == {
        **dict.fromkeys(["made_at", "id", "lot"], "volatile"),
        **{"is_final": "settled", "note": "not_in_transform", "version": "ignored"},
    }


def test_rows_that_differ_between_evaluations_do_not_pass(bq):
    flow = Flow(bq, sharded=False).put({number: range(300) for number in (1, 2, 3, 4)})
    flow.define("SELECT * FROM source WHERE RAND() < 0.5").run()
    result = verify(flow)
    assert result["status"] == "different"
    assert "unstable" in verdicts(result).values()


# For each day, what the table was built from, what the transform gives now, and the verdict.
VALUES = {
    "x": [
        ("CAST(0.1 AS FLOAT64) + 0.2", "0.3", None),
        ("CAST('NaN' AS FLOAT64)", "CAST('NaN' AS FLOAT64)", None),
        ("CAST('NaN' AS FLOAT64)", "NULL", "stale"),
        ("12345678.91", "12345678.92", "stale"),
        ("1e-17", "-1e-17", None),
        ("CAST('inf' AS FLOAT64)", "CAST('-inf' AS FLOAT64)", "stale"),
    ],
    "tags": [
        ("['a', 'b']", "['b', 'a']", "reordered"),
        ("['a', 'a', 'b']", "['a', 'b', 'b']", "stale"),
        ("ARRAY<STRING>[]", "NULL", None),
        ("['a,b']", "['a', 'b']", "stale"),
    ],
    "doc": [
        ("""JSON '{"a": 1, "b": [2]}'""", """JSON '{"b": [2], "a": 1}'""", None),
        ("""JSON '{"a": 1}'""", """JSON '{"a": "1"}'""", "stale"),
    ],
    "items": [
        ("[STRUCT(1 AS a, 2 AS b, [0.3] AS c)]", "[STRUCT([CAST(0.1 AS FLOAT64) + 0.2] AS c, 2 AS b, 1 AS a)]", None),
        ("[STRUCT(1 AS a, 2 AS b, [0.3] AS c)]", "[STRUCT([0.3] AS c, 1 AS b, 2 AS a)]", "stale"),
        ("[STRUCT(1 AS a, 2 AS b, [0.3, 4] AS c)]", "[STRUCT([4, 0.3] AS c, 2 AS b, 1 AS a)]", None),
        (
            "[STRUCT(1 AS a, 1 AS b, [1.0] AS c), (2, 2, [2.0])]",
            "[STRUCT([2.0] AS c, 1 AS b, 1 AS a), ([1.0], 2, 2)]",
            "stale",
        ),
    ],
}


def test_values_are_equal_if_a_table_would_hold_the_same(bq):
    cases = dict(enumerate(((name, *case) for name, listed in VALUES.items() for case in listed), 1))

    def select(side):
        def branches(name):
            return " ".join(f"WHEN {n} THEN {case[side]}" for n, case in cases.items() if case[0] == name)

        columns = [f"CASE n {branches(name)} END AS {name}" for name in VALUES]
        return f"SELECT day, {', '.join(columns if side == 1 else reversed(columns))} FROM source"

    flow = Flow(bq, sharded=False).put({number: [number] for number in cases})
    flow.define(select(1)).run()
    flow.define(select(2))
    result = verify(flow, {"on_transform_change": "keep"}, days=20)
    assert verdicts(result) == {number: case[3] for number, case in cases.items() if case[3]}
    assert left_out(result) == {}


def test_close_floats_pair_up_among_rows_that_are_otherwise_alike(flow):
    flow.define("SELECT day, n * 1.0 AS x, y FROM source, UNNEST([5.0, 7.0]) AS y").run()
    edit(flow, "UPDATE ~ SET x = x + 1e-13 WHERE y = 5", "UPDATE ~ SET y = 5 WHERE day = '2024-01-02'")
    assert verdicts(verify(flow)) == {2: "stale"}


@pytest.mark.parametrize("kind", ["TIMESTAMP", "DATETIME"])
def test_a_table_may_be_partitioned_by_time(flow, kind):
    flow.define(f"SELECT {kind}_ADD({kind}(day), INTERVAL 23 HOUR) AS moment, n FROM source")
    flow.run(table={"partition_expression": "DATE(moment)", "require_partition_filter": True})
    edit(flow, "UPDATE ~ SET n = 9 WHERE moment > '2024-01-03' AND n = 4")
    assert verdicts(verify(flow)) == {3: "stale"}


def test_a_column_that_the_table_lacks_counts_unless_it_is_ignored(flow):
    flow.run()
    flow.define("SELECT *, IF(n = 3, 'new', NULL) AS label FROM source")
    assert verdicts(verify(flow, {"on_transform_change": "keep"})) == {2: "stale"}
    ignoring = verify(flow, {"on_transform_change": "keep", "on_schema_change": "ignore"})
    assert (ignoring["status"], left_out(ignoring)) == ("equal", {"label": "not_in_table"})


def test_a_long_transform_is_compared_a_date_at_a_time(flow):
    flow.define(f"SELECT *, CURRENT_TIMESTAMP() AS made_at FROM source WHERE '{'x' * 30000}' != ''").run()
    edit(flow, "UPDATE ~ SET n = 9 WHERE n = 2")
    result = verify(flow)
    assert (len(result["wide_ranges"]), verdicts(result)) == (3, {1: "stale"})


def test_the_price_comes_first_and_the_cap_holds(bq, engine):
    flow = Flow(bq, sharded=False).put({number: [number] for number in range(1, 21)})
    flow.define("SELECT day, n + 0 * COUNT(*) OVER () AS n FROM source").run()

    def partitions_read(bills):
        return {part for bill in bills for table in (flow.source, flow.destination) for part in bill.parts(table)}

    with engine.meter.record() as bills:
        planned = verify(flow, {"dry_run": True}, days=2, sample=0, margin_days=1)
        tight = verify(flow, {"dry_run": True, "max_source_gb": 1e-7}, days=2, sample=0)
        with pytest.raises(BadRequest, match="over max_source_gb"):
            verify(flow, {"max_source_gb": 1e-7})
    assert partitions_read(bills) == set()
    # A row takes 16 bytes: two in the table, two in the daily calls and three in the wide one.
    assert (planned["status"], planned["least_bytes"], planned["most_bytes"]) == ("planned", 7 * 16, 16 * 16)
    assert (tight["margin_days"], "over max_source_gb" in tight["problem"]) == (1, True)

    with engine.meter.record() as bills:
        verify(flow, days=2, sample=0, margin_days=1)
    assert partitions_read(bills) == {"20240118", "20240119", "20240120"}


def test_bad_arguments_are_refused(flow):
    with pytest.raises(BadRequest, match="Run the flow first"):
        verify(flow.define())
    flow.run()
    for options, message in [
        ({"day": 1}, "no such key"),
        ({"days": "3"}, "from 0 to 366"),
        ({"sample": -1}, "from 0 to 100"),
        ({"ignore_columns": "n"}, "a list of column names"),
        ({"ignore_columns": ["m"]}, "lists m, which is no column"),
    ]:
        with pytest.raises(BadRequest, match=message):
            verify(flow, **options)
    with pytest.raises(BadRequest, match="dry_run is"):
        verify(flow, {"dry_run": "yes"})
    assert verify(flow, days=0, sample=0)["status"] == "unchecked"


def test_days_that_look_back_to_the_source_are_compared_and_take_no_other_dates_turn(flow):
    flow.define_window(2, 0).run(lookback_days=2)
    result = verify(flow, {"lookback_days": 2}, days=3, sample=2)
    assert (list(by_day(result)), verdicts(result)) == ([1, 2, 3, 4, 5], {4: "stale", 5: "stale"})
    assert flow.run(lookback_days=2, spreads_forward=True)["dates"] == days(4, 5)
    assert verify(flow, {"lookback_days": 2})["status"] == "equal"
