"""A run that fails at any statement leaves whole days, and the next run repairs the table."""

from datetime import UTC, datetime, timedelta

import pytest
from google.api_core.exceptions import BadRequest, GoogleAPIError

from tests.support.flows import Flow, days, observing

OLD = {1: [1, 1], 2: [2, 2]}
NEW = {1: [10, 10], 2: [20]}
HELD = {0: [0]}
SWAP = {"clustering_column_list": ["n"]}


class Crash(BaseException):
    """Ends a script with no handler run, as a cancelled job ends."""


class Fault:
    """Fails the next run at its first statement that no earlier run was failed at."""

    def __init__(self, writes_only):
        self.writes_only = writes_only
        self.tried = set()
        self.seen = []
        self.hit = None

    def __call__(self, step):
        reads_no_table = step.kind == "expression" or (step.kind == "query" and not step.dynamic)
        if self.hit or reads_no_table or (self.writes_only and step.kind == "query"):
            return
        place = (step.procedure, step.text.split()[0])
        self.seen.append(place)
        if (place, self.seen.count(place)) not in self.tried:
            self.tried.add((place, self.seen.count(place)))
            self.hit = step
            raise RuntimeError("an injected fault")


def whole_days(flow):
    names = flow.own_tables()
    if "out" not in names:
        return "bqtools_old_out" in names and "bqtools_new_out" in names
    rows = flow.rows()
    return rows in [HELD | {1: first[1], 2: second[2]} for first in (OLD, NEW) for second in (OLD, NEW)]


@pytest.mark.slow
@pytest.mark.parametrize("mode", ["incremental", "date_range", "full", "swap"])
def test_a_fault_at_each_statement_leaves_whole_days_and_is_repaired(bq, engine, pytestconfig, mode):
    flow = Flow(bq, sharded=False).put(HELD | OLD).define()
    flow.run()
    flow.drop(0)
    assertions = [flow.assertion("n < 0")]
    old, new = OLD, NEW
    # A failed read precedes the same writes in every mode, so the quick run fails reads in one mode only.
    fault = Fault(writes_only=mode != "incremental" and not pytestconfig.getoption("long"))

    while True:
        flow.put(new)
        clustering = [] if flow.table().clustering_fields else ["n"]
        table = {"swap": {"clustering_column_list": clustering}, "full": {"description": "new"}}.get(mode)
        fault.seen, fault.hit = [], None
        try:
            with observing(engine, fault):
                flow.run(mode.replace("swap", "full"), table, assertions=assertions)
            if fault.hit is None:
                break
            # The run got around the fault, by building its dates one by one.
            assert flow.rows() == HELD | new
        except BadRequest as error:
            assert "an injected fault" in str(error)

        where = f"after a fault in {fault.hit.procedure}: {fault.hit.text[:80]}"
        assert whole_days(flow), where
        flow.run()
        assert flow.rows() == HELD | new, where
        assert flow.own_tables() == ["bqtools_runs", "bqtools_state_out", "out"], where
        old, new = new, old

    assert fault.hit is None
    assert len(fault.tried) >= 7
    assert flow.rows() == HELD | new


def test_a_fault_in_a_first_build_is_repaired(bq, engine):
    flow = Flow(bq).put(OLD).define()

    def fail_to_create_the_state(step):
        if step.kind == "ddl" and flow.state in step.text:
            raise RuntimeError("an injected fault")

    message = "failed in preparing the destination for 2024-01-01 to 2024-01-02: .*an injected fault"
    with observing(engine, fail_to_create_the_state), pytest.raises(BadRequest, match=message):
        flow.run()
    assert flow.run()["dates"] == days(1, 2)
    assert flow.rows() == OLD


@pytest.mark.parametrize("refused", ["out", "bqtools_new_out"])
@pytest.mark.slow
def test_a_swap_whose_rename_is_refused_is_undone_and_the_flow_goes_on(bq, engine, refused):
    flow = Flow(bq).put(OLD)
    flow.run()

    def refuse(step):
        if step.text.startswith(f"ALTER TABLE `{bq.id(refused)}` RENAME"):
            raise RuntimeError("it was streamed to")

    with observing(engine, refuse):
        with pytest.raises(BadRequest, match=r"(?s)the old one stays.*it was streamed to"):
            flow.run("full", table=SWAP)
        assert flow.own_tables() == ["bqtools_runs", "bqtools_state_out", "out"]
        assert flow.put({3: [3]}).run()["dates"] == days(3)
    assert (flow.rows(), flow.table().clustering_fields) == (OLD | {3: [3]}, None)


@pytest.mark.parametrize("moment", ["while it builds", "after it was cancelled"])
@pytest.mark.slow
def test_a_swap_does_not_bring_back_held_rows_that_were_erased_meanwhile(bq, engine, moment):
    flow = Flow(bq).put({1: [1, 9], 2: [2]})
    flow.run()
    flow.drop(1)

    def erase():
        bq.query(f"DELETE FROM `{flow.destination}` WHERE n = 9")

    def interfere(step):
        if moment == "while it builds" and step.text.startswith(f"INSERT INTO `{bq.id('bqtools_new_out')}`"):
            if "_transform" in step.text:
                erase()
        elif moment != "while it builds" and "RENAME TO" in step.text and step.kind == "ddl":
            raise Crash

    with observing(engine, interfere), pytest.raises(GoogleAPIError):
        flow.run("full", table=SWAP)
    engine.set_clock(datetime.now(UTC) + timedelta(hours=2))
    erase()
    flow.run()
    assert (flow.rows(), flow.table().clustering_fields) == ({1: [1], 2: [2]}, None)
    assert flow.own_tables() == ["bqtools_runs", "bqtools_state_out", "out"]


def test_the_old_table_is_kept_if_another_has_replaced_the_new_one(bq, engine):
    flow = Flow(bq).put(OLD)
    flow.run()
    flow.drop(1)

    def crash(step):
        if "ANY_VALUE(assertions)" in step.text:
            raise Crash

    with observing(engine, crash), pytest.raises(GoogleAPIError):
        flow.run("full", table=SWAP)
    engine.set_clock(datetime.now(UTC) + timedelta(hours=2))
    bq.query(f"DROP TABLE `{flow.destination}`; CREATE TABLE `{flow.destination}` (day DATE, n INT64) PARTITION BY day")
    with pytest.raises(BadRequest, match="Drop or rename"):
        flow.run()
    bq.query(f"DROP TABLE `{flow.destination}`")
    assert (flow.run()["held_dates"], flow.rows()) == (days(1), OLD)


@pytest.mark.slow
def test_a_swap_that_dies_between_the_renames_is_finished_when_its_lease_ends(bq, engine):
    flow = Flow(bq).put(OLD)
    flow.run()
    flow.put(NEW)

    def crash(step):
        if step.kind == "ddl" and step.text.endswith("RENAME TO `out`"):
            raise Crash

    with observing(engine, crash), pytest.raises(GoogleAPIError):
        flow.run("full", table=SWAP)
    assert flow.run()["status"] == "skipped"

    engine.set_clock(datetime.now(UTC) + timedelta(hours=2))
    bq.query(f"CREATE TABLE `{flow.destination}` (day DATE)")
    with pytest.raises(BadRequest, match=r"out was created while an unfinished swap.*Drop or rename"):
        flow.run()
    bq.query(f"DROP TABLE `{flow.destination}`")
    assert flow.run()["status"] == "idle"
    assert (flow.rows(), flow.table().clustering_fields) == (NEW, ["n"])
    assert flow.own_tables() == ["bqtools_runs", "bqtools_state_out", "out"]
