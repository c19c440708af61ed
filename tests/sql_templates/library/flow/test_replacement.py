"""Replacing partitions: what lands, what is refused, and how much is read."""

import pytest
from google.api_core.exceptions import BadRequest

from tests.support.flows import Flow, day, found, statements


@pytest.fixture
def flow(bq):
    flow = Flow(bq).put({1: [1], 2: [2, 3]})
    flow.run()
    return flow


def test_zero_new_rows_under_a_required_partition_filter_leave_nothing_behind(bq):
    flow = Flow(bq).put({1: [1]})
    flow.run(table={"require_partition_filter": True})
    result = flow.put({2: []}).run()
    assert (result["status"], result["rows_written"]) == ("ok", 0)
    assert flow.own_tables() == ["bqtools_runs", "bqtools_state_out", "out"]


@pytest.mark.parametrize(("stray", "shown"), [("DATE '2024-01-02'", "2024-01-02"), ("NULL", "NULL")])
@pytest.mark.slow
def test_rows_outside_the_range_are_refused_or_dropped_but_never_doubled(flow, stray, shown):
    flow.define(f"SELECT day, n FROM source UNION ALL SELECT {stray}, 9")
    with pytest.raises(BadRequest, match=f"row whose day is {shown}, outside 2024-01-01 to 2024-01-01"):
        flow.run_range(1, 1)
    for _ in range(2):
        flow.run_range(1, 1, on_rows_outside_range="drop")
    assert flow.rows() == {1: [1], 2: [2, 3]}


@pytest.mark.slow
def test_late_rows_get_advice_that_keeps_them_and_dropping_them_all_is_no_clean_run(flow):
    flow.define("SELECT day - 1 AS day, n FROM source")
    with pytest.raises(BadRequest, match=r"2024-01-02 failed in the INSERT.*lookahead_days.*lookback_days.* drop"):
        flow.run_range(2, 2)
    assert found(flow.run_range(2, 2, on_rows_outside_range="drop")) == {"nothing_written": [2]}


def test_vanished_rows_go(flow):
    flow.put({2: [2]}).run()
    assert flow.rows() == {1: [1], 2: [2]}


def test_a_failed_insert_leaves_the_old_rows_and_finished_batches_stay(flow):
    flow.put({1: [10], 2: [0]}).define("SELECT day, DIV(100, n) AS n FROM source")
    with pytest.raises(BadRequest, match=r"(?i)division by zero"):
        flow.run(batch_days=1)
    assert flow.rows() == {1: [10], 2: [2, 3]}
    assert flow.log()[-1]["rows_written"] == 1


def test_whole_days_are_deleted_and_inserted_in_one_transaction(flow, engine):
    with statements(engine) as seen:
        flow.put({2: [2]}).run()
    steps = [
        step for step in seen if step.kind == "transaction" or (step.kind == "dml" and flow.destination in step.text)
    ]
    assert [step.text.split()[0] for step in steps] == ["BEGIN", "DELETE", "INSERT", "COMMIT"]


def test_eight_years_go_in_monthly_batches(bq):
    flow = Flow(bq, sharded=False).put({number: [1] for number in [*range(-2920, 0, 365), 1]})
    batches = flow.run(batch_days=31, dry_run=True)["batches"]
    assert (len(batches), batches[0]["start_date"], batches[-1]["end_date"]) == (95, day(-2920), day(1))


@pytest.mark.slow
def test_an_old_row_lands_whatever_the_default_partition_expiry_of_the_dataset(bq):
    flow = Flow(bq).put({1: [1]})
    flow.run()
    bq.query(f"ALTER SCHEMA `{bq.dataset}` SET OPTIONS (default_partition_expiration_days = 7)")
    flow.put({-800: [2021]}).run_range(-800, -800)
    assert flow.rows() == {-800: [2021], 1: [1]}

    flow.run("full", table={"clustering_column_list": ["n"]})
    assert flow.rows() == {-800: [2021], 1: [1]}


def test_new_columns_are_added_and_filled_and_dropped_ones_become_null(flow):
    flow.put({2: [2]}).define("SELECT STRUCT(n AS a, ['x, <y>'] AS b) AS extra, day FROM source")
    flow.run(table={"column_descriptions": {"extra": "new"}}, on_transform_change="keep")
    assert flow.bq.query(f"SELECT * FROM `{flow.destination}` ORDER BY day") == [
        {"day": day(1), "n": 1, "extra": None},
        {"day": day(2), "n": None, "extra": {"a": 2, "b": ["x, <y>"]}},
    ]
    assert flow.table().schema[2].description == "new"


@pytest.mark.slow
def test_schema_changes_can_be_refused_or_ignored(flow):
    flow.put({2: [20]}).define("SELECT 1 AS extra, n AS N, day FROM source")
    with pytest.raises(BadRequest, match="has the new column extra"):
        flow.run(on_schema_change="fail")
    flow.run(on_schema_change="ignore")
    assert ([field.name for field in flow.table().schema], flow.rows()) == (["day", "n"], {1: [1], 2: [20]})


@pytest.mark.slow
def test_a_changed_type_or_struct_is_refused_before_any_row_changes(bq):
    flow = Flow(bq).put({1: [1]}).define("SELECT day, n, STRUCT(1 AS a, 2 AS b) AS s FROM source")
    flow.run()
    flow.put({1: [10]})
    for columns, message in [
        ("n / 2 AS n", "gives n as FLOAT64, but the table has INT64"),
        ("n, STRUCT(1 AS a, 2 AS b, 3 AS c) AS s", "has the new field s.c"),
    ]:
        with pytest.raises(BadRequest, match=f"{message}.*execution_mode full"):
            flow.define(f"SELECT day, {columns}, 1 AS added FROM source").run()
    assert (flow.rows(), len(flow.table().schema)) == ({1: [1]}, 3)
