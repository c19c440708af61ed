"""Runs that overlap leave every row once."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
from google.api_core.exceptions import BadRequest

from tests.support.flows import Flow, observing


def at_once(*runs):
    with ThreadPoolExecutor(len(runs)) as pool:
        return [future.result()["status"] for future in [pool.submit(run) for run in runs]]


@pytest.mark.slow
def test_eight_simultaneous_runs_leave_every_row_once(bq):
    flow = Flow(bq).put({1: [1], 2: [2, 2]}).define()
    statuses = at_once(*[flow.run] * 8)
    assert statuses.count("ok") == 1
    assert flow.rows() == {1: [1], 2: [2, 2]}

    flow.put({2: [20], 3: [3]})
    statuses = at_once(*[flow.run] * 6, lambda: flow.run("full"), lambda: flow.run_range(2, 3))
    assert statuses[-2:] == ["ok", "ok"]
    assert flow.rows() == {1: [1], 2: [20], 3: [3]}
    assert len(flow.log()) == 16


def before_first(prefix, action):
    """An observer that acts once, just before the first statement that starts so."""
    pending = [action]
    return lambda step: pending and step.text.startswith(prefix) and pending.pop()()


@pytest.mark.slow
def test_an_open_transaction_skips_a_rival_but_not_another_destination(bq, engine):
    flow = Flow(bq).put({1: [1]}).define()
    other = Flow(bq, name="other").define()
    statuses = []

    def meanwhile():
        statuses.extend([flow.run()["status"], other.run()["status"]])

    with observing(engine, before_first(f"INSERT INTO `{flow.destination}`", meanwhile)):
        assert flow.run()["status"] == "ok"
    assert statuses == ["skipped", "ok"]
    assert flow.rows() == other.rows() == {1: [1]}


def test_a_plan_that_another_run_has_overtaken_is_not_paid_for(bq, engine):
    flow = Flow(bq).put({1: [1]}).define()
    with observing(engine, before_first("BEGIN TRANSACTION", flow.run)):
        assert flow.run()["status"] == "skipped"
    assert flow.rows() == {1: [1]}


def test_other_modes_wait_for_a_while_and_then_raise(bq, engine):
    flow = Flow(bq).put({1: [1]})
    flow.run()
    bq.query(f"""UPDATE `{flow.state}` SET lease_expires_at = TIMESTAMP_ADD(CURRENT_TIMESTAMP(), INTERVAL 1 HOUR)
        WHERE partition_date IS NULL""")
    tries = []

    def two_minutes_pass(step):
        if step.text.startswith("ROLLBACK"):
            tries.append(step)
            engine.set_clock(datetime.now(UTC) + timedelta(minutes=2 * len(tries)))

    with observing(engine, two_minutes_pass), pytest.raises(BadRequest, match="holds the bqtools lock"):
        flow.run_range(1, 1)
    assert len(tries) == 3
