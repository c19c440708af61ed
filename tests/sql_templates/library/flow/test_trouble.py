"""One date's trouble is its own, and a run that stops is finished by the next."""

import pytest
from google.api_core.exceptions import BadRequest, GoogleAPIError

from tests.support.flows import Flow, days, found, observing, reasons, statements

DIVIDING = "SELECT day, DIV(60, n) AS n FROM source"


def inserts(flow, seen):
    return [step for step in seen if step.text.startswith(f"INSERT INTO `{flow.destination}`")]


@pytest.mark.slow
def test_dates_that_fail_on_their_data_block_no_others_and_are_tried_again(bq):
    flow = Flow(bq, sharded=False).put({1: [1], 2: [0], 3: [3], 4: [4], 5: [0]}).define(DIVIDING)
    with pytest.raises(BadRequest, match=r"(?i)Building 2024-01-02 failed in the INSERT.*by zero"):
        flow.run()
    assert (flow.rows(), found(flow.log()[-1])) == ({1: [60], 3: [20], 4: [15]}, {"query_failed": [2, 5]})

    plan = flow.put({6: [6]}).run(dry_run=True)
    assert [(batch["start_date"].day, batch["batch"]) for batch in plan["batches"]] == [(6, 1), (2, 2), (5, 2)]
    assert reasons(flow.run(dry_run=True, max_dates_per_run=1)) == {6: "new"}
    assert reasons(flow.define().run(on_transform_change="keep")) == {2: "retry", 5: "retry", 6: "new"}


@pytest.mark.slow
def test_an_error_that_every_date_meets_is_found_in_six_statements(bq, engine):
    flow = Flow(bq, sharded=False).put({number: [0] for number in range(1, 101)}).define(DIVIDING)
    with statements(engine) as seen, pytest.raises(BadRequest, match="every date tried from among them failed"):
        flow.run()
    assert len(inserts(flow, seen)) == 6
    logged = found(flow.log()[-1])
    assert sorted(logged["query_failed"] + logged["untried"]) == list(range(1, 101))


def test_a_batch_that_is_too_large_is_halved(bq, engine):
    flow = Flow(bq, sharded=False).put({number: [number] for number in range(1, 10)})
    flow.define("SELECT day, IF(end_date > start_date + 3, ERROR('Resources exceeded'), n) AS n FROM source")
    result = flow.run()
    assert (result["status"], result["dates"], result["findings"]) == ("ok", days(*range(1, 10)), [])


def test_a_limit_that_the_user_set_is_not_got_around(bq, engine):
    flow = Flow(bq).put({1: [1], 2: [2], 3: [3]}).define()

    def refuse(step):
        if inserts(flow, [step]):
            raise RuntimeError("Query exceeded limit for bytes billed: 1000.")

    with statements(engine) as seen, observing(engine, refuse), pytest.raises(BadRequest, match="01-01 to 2024-01-02"):
        flow.run(batch_days=2)
    assert len(inserts(flow, seen)) == 1
    assert flow.log()[-1]["error"].endswith("in the INSERT (Query exceeded limit for bytes billed).")


@pytest.mark.parametrize("value", ["aborted due to concurrent update", "lock_busy: ann@example.com"])
def test_a_value_in_an_error_reaches_only_the_caller_and_is_no_lock(bq, value):
    flow = Flow(bq).put({1: [1]}).define(f"SELECT day, IF(n > 0, ERROR('{value}'), n) AS n FROM source")
    with pytest.raises(BadRequest, match=value):
        flow.run()
    kept = [*flow.log(), *bq.query(f"SELECT * FROM `{flow.state}`")]
    assert (kept[0]["status"], value in str(kept)) == ("failed", False)


@pytest.mark.slow
def test_a_cancelled_backfill_is_finished_by_the_next_run(bq, engine):
    class Cancelled(BaseException):
        pass

    flow = Flow(bq).put({1: [1], 2: [2], 3: [3], 4: [4]})
    flow.run()

    def cancel_the_second_batch(step):
        if inserts(flow, [step]) and "2024-01-03" in step.text:
            raise Cancelled

    flow.define("SELECT day, -n AS n FROM source")
    with observing(engine, cancel_the_second_batch), pytest.raises(GoogleAPIError):
        flow.run_range(2, 3, batch_days=1)
    assert reasons(flow.run(on_transform_change="keep")) == {3: "resumed"}
    assert flow.rows() == {1: [1], 2: [-2], 3: [-3], 4: [4]}
