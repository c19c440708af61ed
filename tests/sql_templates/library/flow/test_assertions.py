from datetime import UTC, datetime

import pytest
from google.api_core.exceptions import BadRequest

from tests.support.flows import Flow, days, found, reasons, statements


@pytest.fixture
def flow(bq):
    flow = Flow(bq).put({1: [1], 2: [2], 3: [3]})
    flow.run()
    return flow.put({1: [10], 2: [-20], 3: [30], 4: [-40]})


@pytest.mark.parametrize("columns", ["day, n", "n"], ids=["rows name their date", "rows name no date"])
@pytest.mark.slow
def test_failing_dates_keep_their_old_rows_and_block_no_others(flow, columns):
    with pytest.raises(BadRequest, match=r"check returned 1 row for 2024-01-02. For example: .*-20"):
        flow.run(assertions=[flow.assertion("n < 0", columns)])
    assert flow.rows() == {1: [10], 2: [2], 3: [30]}
    logged = flow.log()[-1]
    assert (reasons(logged), found(logged)) == ({1: "changed", 3: "changed"}, {"assertion": [2, 4]})
    state = flow.bq.value(f"SELECT STRING_AGG(failure) FROM `{flow.state}`")
    assert "returned 1 row" in state
    assert '"n"' not in f"{state} {logged}"


@pytest.mark.slow
def test_later_runs_raise_without_reading_until_inputs_or_definitions_change(flow, engine):
    check = flow.assertion("n < 0")
    flow.carry({"assertions": [check]})
    with pytest.raises(BadRequest):
        flow.run()

    with statements(engine) as seen, pytest.raises(BadRequest, match="1 row for 2024-01-02"):
        flow.run()
    assert not [step for step in seen if f"`{flow.transform}`(" in step.text]

    flow.put({2: [20]})
    plan = flow.run(dry_run=True)
    assert (reasons(plan), plan["failing_dates"]) == ({2: "retry"}, days(4))

    flow.assertion("n < -100")
    assert reasons(flow.run()) == {2: "retry", 4: "retry"}
    assert flow.run()["status"] == "idle"


def test_a_warning_lets_the_rows_in(flow):
    result = flow.run(assertions=[{"function": flow.assertion("n = -20"), "on_failure": "warn"}])
    assert result["dates"] == days(1, 2, 3, 4)
    [logged] = flow.log()[-1]["warnings"]
    assert logged.endswith("returned 1 row for 2024-01-02.")
    assert result["warnings"] == [logged + ' For example: {"day":"2024-01-02","n":-20}']


@pytest.mark.slow
def test_a_streaming_date_that_failed_is_tried_again(bq, engine):
    engine.set_clock(datetime(2024, 1, 2, 12, tzinfo=UTC))
    flow = Flow(bq).put({1: [1]}).define()
    flow.run()
    flow.put({2: [-2]}, "intraday").carry({"assertions": [flow.assertion("n < 0")]})
    with pytest.raises(BadRequest, match="1 row for 2024-01-02"):
        flow.run()
    assert reasons(flow.put({2: [2]}, "intraday").run()) == {2: "streaming"}
