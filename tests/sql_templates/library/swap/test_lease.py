"""A swap keeps its lease for as long as it lives, however long its statements take, and no longer."""

from datetime import UTC, datetime, timedelta

import pytest
from google.api_core.exceptions import BadRequest, GoogleAPIError

from tests.sql_templates.library.whole.support import Totals
from tests.support.flows import Flow, day, observing

pytestmark = pytest.mark.slow
SWAP = {"clustering_column_list": ["n"]}
ROWS = {1: [1], 2: [2], 3: [3]}


class Crash(BaseException):
    """Ends a script with no handler run, as a cancelled job ends."""


class SlowStatements:
    """Has the marked statements take two hours. A rival comes during each, and as soon as its transaction ends."""

    def __init__(self, engine, rival, *marks):
        self.engine, self.rival, self.marks = engine, rival, marks
        self.now, self.job, self.is_rival_due, self.statuses = datetime.now(UTC), None, False, []

    def __call__(self, step):
        self.job = self.job or step.job_id
        if step.job_id != self.job or step.kind == "expression":
            return
        if self.is_rival_due and not step.scope.connection.transaction:
            self.is_rival_due = False
            self.statuses.append(self.rival()["status"])
        if any(mark in step.text for mark in self.marks):
            self.now += timedelta(hours=2)
            self.engine.set_clock(self.now)
            self.statuses.append(self.rival()["status"])
            self.is_rival_due = bool(step.scope.connection.transaction)


@pytest.fixture
def flow(bq):
    """Its first day is held, so a swap has history to copy."""
    flow = Flow(bq).put(ROWS)
    flow.run()
    return flow.drop(1)


def test_no_rival_undoes_a_slow_swap(flow, engine):
    check = flow.assertion("n < 0")
    marks = ["AS probed", f"INSERT INTO `{flow.bq.id('bqtools_new_out')}`", "bqtools_counted AS", "WITH offending"]
    slow = SlowStatements(engine, flow.run, *marks)
    with observing(engine, slow):
        flow.run("full", table=SWAP, assertions=[check])
    assert slow.statuses[:-1] == ["skipped"] * 9
    assert (flow.rows(), flow.table().clustering_fields) == (ROWS, ["n"])
    assert flow.own_tables() == ["bqtools_runs", "bqtools_state_out", "out"]


def test_no_rival_undoes_the_slow_swap_of_a_whole_table(bq, engine):
    totals = Totals(bq).add((1, "ann", 3))
    totals.run()
    check = totals.assertion("total < 0")
    slow = SlowStatements(engine, totals.run, f"INSERT INTO `{bq.id('bqtools_new_totals')}`", "WITH offending")
    with observing(engine, slow):
        totals.run({"clustering_column_list": ["customer"]}, assertions=[check])
    assert slow.statuses == ["skipped"] * 4
    assert (totals.rows(), totals.table().clustering_fields) == ([("ann", 3)], ["customer"])


def test_no_rival_undoes_a_slow_create_table(flow, engine):
    slow = SlowStatements(engine, flow.run, f"rows_outside_range: {flow.transform}")
    call = f"CALL {flow.bq.routine('create_table_from_date_bounded_table_function')}"
    with observing(engine, slow):
        flow.bq.query(f"{call}('{flow.destination}', '{flow.transform}', '{day(3)}', '{day(3)}', NULL)")
    assert slow.statuses == ["skipped"] * 2
    assert flow.rows() == {1: [1], 3: [3]}


@pytest.mark.parametrize("procedure", ["override_default_expiry", "write_batches"])
def test_a_run_that_has_lost_its_lease_leaves_the_new_holders_table_alone(flow, engine, procedure):
    """The rival is cancelled with its table staged, so the next run swaps in whatever that holds."""
    jobs = []

    def take_over(step):
        if not jobs and procedure in (step.procedure or ""):
            jobs.append(step.job_id)
            engine.set_clock(datetime.now(UTC) + timedelta(hours=3))
            with pytest.raises(GoogleAPIError, match="cancelled"):
                flow.run("full", table=SWAP)
        elif step.kind == "ddl" and "RENAME TO" in step.text:
            raise Crash

    with observing(engine, take_over), pytest.raises(BadRequest, match="lock_overtaken"):
        flow.run("full", table=SWAP)
    engine.set_clock(datetime.now(UTC) + timedelta(hours=5))
    flow.run()
    assert (flow.rows(), flow.table().clustering_fields) == (ROWS, ["n"])


def test_the_lease_of_a_cancelled_run_ends_an_hour_after_its_last_commit(flow, engine):
    start, inserts = datetime.now(UTC), []

    def be_slow_then_die(step):
        if step.kind == "dml" and f"`{flow.transform}`(" in step.text:
            inserts.append(step)
            if len(inserts) == 2:
                raise Crash
            engine.set_clock(start + timedelta(hours=5))

    with observing(engine, be_slow_then_die), pytest.raises(GoogleAPIError):
        flow.run("full", table=SWAP, batch_days=1)
    engine.set_clock(start + timedelta(hours=5, minutes=55))
    assert flow.run()["status"] == "skipped"
    engine.set_clock(start + timedelta(hours=6, minutes=5))
    assert flow.run()["status"] == "idle"
    assert (flow.rows(), flow.own_tables()) == (ROWS, ["bqtools_runs", "bqtools_state_out", "out"])


def test_a_dry_run_between_the_renames_says_where_the_rows_are(flow, engine):
    def die(step):
        if step.kind == "ddl" and "bqtools_new_out` RENAME TO" in step.text:
            raise Crash

    with observing(engine, die), pytest.raises(GoogleAPIError):
        flow.run("full", table=SWAP)
    with pytest.raises(BadRequest, match=r"rows are safe in .*bqtools_old_out"):
        flow.run(dry_run=True)
    assert flow.bq.value(f"SELECT COUNT(*) FROM `{flow.bq.id('bqtools_old_out')}`") == len(ROWS)
