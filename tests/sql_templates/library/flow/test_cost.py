"""What a run costs, counted from the statements that the engine ran."""

import re

import pytest

from tests.support.flows import Flow, statements

MIB = 2**20


def table_statements(engine, run):
    """The bills of the statements that name a table, without the probe over no dates."""
    with engine.meter.record() as bills:
        run()
    return [bill for bill in bills if "TYPEOF" not in bill.text]


@pytest.mark.parametrize("chained", [False, True], ids=["sharded", "chained and damaged"])
def test_an_idle_run_reads_metadata_four_times_at_most_and_writes_its_log_row(bq, engine, chained):
    flow = Flow(bq, name="first").put({1: [1, 1], 2: [2]})
    flow.run()
    if chained:
        flow = Flow(bq, upstream=flow)
        flow.run()
        bq.query(f"INSERT INTO `{flow.destination}` (day, n) VALUES ('2024-01-01', 9)")
    flow.carry({"lookback_days": 0})

    with statements(engine) as seen:
        bills = table_statements(engine, flow.run)
    assert len([step for step in seen if re.search("__TABLES__|INFORMATION_SCHEMA|bqtools_state", step.text)]) <= 4
    [write] = [step.text for step in seen if step.kind != "query"]
    assert write.startswith(f"INSERT INTO `{bq.id('bqtools_runs')}`")
    assert not any(bill.parts(flow.destination) or bill.parts(f"{flow.source}*") for bill in bills)
    assert chained or sum(bill.billed() for bill in bills) == 20 * MIB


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
