"""What a run costs, counted from the statements that the engine ran."""

import pytest

from tests.support.flows import Flow, observing, statements

MIB = 2**20


def table_statements(engine, run):
    """The bills of the statements that name a table, without the probe over no dates."""
    with engine.meter.record() as bills:
        run()
    return [bill for bill in bills if "TYPEOF" not in bill.text]


def child_jobs(engine, run):
    seen = []
    with observing(engine, seen.append):
        run()
    return [step for step in seen if step.is_job]


@pytest.mark.parametrize("chained", [False, True], ids=["sharded", "chained and edited by hand"])
def test_an_idle_run_takes_ten_jobs_and_writes_only_its_log_row(bq, engine, chained):
    flow = Flow(bq, name="first").put({1: [1, 1], 2: [2]})
    flow.run()
    if chained:
        flow = Flow(bq, upstream=flow)
        flow.run()
        bq.query(f"INSERT INTO `{flow.destination}` (day, n) VALUES ('2024-01-01', 9)")
        flow.run()
    flow.carry({"lookback_days": 0}, {"description": "carried"})

    with engine.meter.record() as bills:
        jobs = child_jobs(engine, flow.run)
    assert len(jobs) <= 10
    [write] = [step.text for step in jobs if step.kind not in ("query", "expression")]
    assert write.startswith(f"INSERT INTO `{bq.id('bqtools_runs')}`")
    assert not any(bill.parts(flow.destination) or bill.parts(f"{flow.source}*") for bill in bills)
    assert sum(bill.billed() for bill in bills) == (40 if chained else 20) * MIB


def test_a_new_day_takes_25_jobs_at_most_with_an_assertion(bq, engine):
    flow = Flow(bq).put({1: [1]})
    flow.run()
    flow.put({2: [2]}).carry({"assertions": [flow.assertion("n < 0")]})
    assert len(child_jobs(engine, flow.run)) <= 25
    assert flow.rows() == {1: [1], 2: [2]}


@pytest.mark.slow
def test_scattered_dates_share_a_transaction_and_read_nothing_between_them(bq, engine):
    flow = Flow(bq, sharded=False).put({number: [number] for number in range(1, 21)})
    flow.run()
    flow.put({number: [-number] for number in range(2, 21, 2)})

    with engine.meter.record() as bills, statements(engine) as seen:
        flow.run()
    assert [step.text.split()[0] for step in seen if step.kind == "transaction"] == ["BEGIN", "COMMIT"]
    assert set().union(*(bill.parts(flow.source) for bill in bills)) == {f"202401{n:02}" for n in range(2, 21, 2)}
    assert flow.rows() == {number: [number if number % 2 else -number] for number in range(1, 21)}


def test_dates_whose_windows_touch_share_a_call_that_leaves_the_dates_between(bq):
    flow = Flow(bq).put({number: [number] for number in range(1, 7)}).define_window(1, 0)
    flow.run(lookback_days=1)
    bq.query(f"UPDATE `{flow.destination}` SET n = 0 WHERE day = '2024-01-03'")
    result = flow.put({1: [10], 4: [40]}).run(lookback_days=1)
    assert [(batch["start_date"].day, batch["end_date"].day) for batch in result["batches"]] == [(1, 5)]
    assert flow.rows() == {1: [10], 2: [2, 10], 3: [0, 0], 4: [3, 40], 5: [5, 40], 6: [5, 6]}


def test_one_batch_evaluates_the_transform_once_with_five_dml_statements(bq, engine):
    flow = Flow(bq).put({1: [1]})
    flow.run()
    flow.put({2: [2], 3: [3]})
    with statements(engine) as seen:
        flow.run()
    probe, insert = [step.text for step in seen if f"`{flow.transform}`(" in step.text]
    assert (probe.split()[0], insert.split()[0]) == ("SELECT", "INSERT")
    assert len([step for step in seen if step.kind == "dml"]) == 5


def test_each_batch_reads_only_its_own_day_of_a_source_that_requires_a_filter(bq, engine):
    flow = Flow(bq, sharded=False).put({1: [1], 2: [2], 3: [3]}).define()
    bq.query(f"ALTER TABLE `{flow.source}` SET OPTIONS (require_partition_filter = TRUE)")
    with engine.meter.record() as bills:
        flow.run(batch_days=1)
    assert [parts for bill in bills if (parts := bill.parts(flow.source))] == [{"20240101"}, {"20240102"}, {"20240103"}]


@pytest.mark.parametrize("column", ["day", "TIMESTAMP(day)"])
@pytest.mark.slow
def test_replacing_one_day_of_600_scans_only_that_day(bq, engine, column):
    flow = Flow(bq, sharded=False).define(f"SELECT {column} AS moment, n FROM source")
    bq.query(f"""INSERT INTO `{flow.source}` (day, n)
        SELECT DATE '2023-01-01' + n, n FROM UNNEST(GENERATE_ARRAY(1, 600)) AS n""")
    flow.run(batch_days=600, table={"partition_expression": "moment"})
    flow.put({2: [0]})

    bills = table_statements(engine, flow.run)
    for table in (flow.source, flow.destination):
        assert set().union(*(bill.parts(table) for bill in bills)) == {"20240102"}
    [delete] = [bill for bill in bills if bill.statement_type == "DELETE"]
    assert (delete.deletes_whole_partitions, delete.rewritten.parts) == (True, {"20240102"})
