"""A refresh that fails, is cancelled or has a rival leaves the old rows."""

from datetime import UTC, datetime, timedelta

import pytest
from google.api_core.exceptions import GoogleAPICallError

from tests.sql_templates.library.whole.support import TOTALS, Totals, codes, why
from tests.support.flows import observing, statements

pytestmark = pytest.mark.slow


class Cancelled(BaseException):
    pass


@pytest.mark.parametrize("layout", [None, {"clustering_column_list": ["customer"]}])
def test_a_failing_assertion_keeps_the_rows_and_is_paid_for_once(bq, engine, layout):
    totals = Totals(bq).add((1, "a", 1))
    totals.run()
    warning = {"function": totals.assertion("total < 5", "small"), "on_failure": "warn"}
    totals.add((2, "a", -5)).options["assertions"] = [totals.assertion("total < 0"), warning]
    with pytest.raises(GoogleAPICallError, match="returned 1 row"):
        totals.run(layout)
    with statements(engine) as seen, pytest.raises(GoogleAPICallError, match="not tried again"):
        totals.run(layout)
    assert not [step for step in seen if f"`{totals.transform}`()" in step.text]
    assert (totals.rows(), totals.table().clustering_fields) == ([("a", 1)], None)

    totals.assertion("total < -9")
    assert (why(totals.run(layout)), totals.rows()) == ("retry", [("a", -4)])
    assert codes(totals.run(layout)) == ["assertion"]

    totals.define(TOTALS.replace("SUM(amount)", "DIV(1, SUM(amount) + 4)"))
    with pytest.raises(GoogleAPICallError, match="failed in the INSERT"):
        totals.run()
    assert totals.rows() == [("a", -4)]


def test_a_new_assertion_is_run_without_a_refresh(bq, engine):
    totals = Totals(bq).add((1, "a", -1))
    totals.run()
    with statements(engine) as seen:
        for message in ("returned 1 row", "not tried again"):
            with pytest.raises(GoogleAPICallError, match=message):
                totals.run(assertions=[totals.assertion("total < 0")])
    assert not [step for step in seen if f"`{totals.transform}`()" in step.text]
    assert totals.run()["warnings"] == []


def test_a_cancelled_refresh_is_finished_by_the_next(bq, engine):
    totals = Totals(bq).add((1, "a", 1))
    totals.run()
    stops = [("COMMIT", None), ("DROP TABLE `", ["total"]), (f"ALTER TABLE `{bq.id('bqtools_new_')}", ["customer"])]
    for total, (start, clustering) in enumerate(stops, 2):

        def cancel(step, start=start):
            if step.text.startswith(start):
                raise Cancelled

        layout = {"clustering_column_list": clustering}
        totals.add((total, "a", 1))
        with observing(engine, cancel), pytest.raises(GoogleAPICallError):
            totals.run(layout)
        assert clustering or totals.rows() == [("a", 1)]

        engine.set_clock(datetime.now(UTC) + timedelta(hours=2 * total))
        assert totals.run(layout)["warnings"] == []
        assert (totals.rows(), totals.table().clustering_fields) == ([("a", total)], clustering)
    assert why(totals.run(layout)) is None


@pytest.mark.parametrize("moment", ["BEGIN TRANSACTION", "TRUNCATE"])
def test_of_two_runs_at_once_one_writes(bq, engine, moment):
    totals = Totals(bq).add((1, "a", 1))
    rivals = []

    def rival(step):
        if step.text.startswith(moment) and not rivals:
            rivals.append(None)
            rivals.append(totals.run()["status"])

    totals.run()
    totals.add((2, "a", 1))
    with observing(engine, rival):
        status = totals.run()["status"]
    assert (sorted([status, rivals[1]]), totals.rows()) == (["ok", "skipped"], [("a", 2)])
    assert totals.run()["status"] == "idle"
