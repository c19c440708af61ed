"""A run stops after a batch that read many times its plan, and no later run pays that again unasked.

The meter makes each byte count as ten million, so a source row of 16 bytes stands for 0.16 GB.
"""

import pytest
from google.api_core.exceptions import BadRequest

from tests.sql_templates.library.verify.test_verify_flow import verify
from tests.support.flows import Flow, day, days, found, observing

pytestmark = [pytest.mark.billed, pytest.mark.slow]
FACTOR = 10**7
STOPPED = r"read 6\.400 GB, where 0\.160 GB were planned.*max_overrun to 40 or more"


@pytest.fixture
def flow(bq, engine):
    """Forty days of one row each."""
    flow = Flow(bq, sharded=False).put({number: [number] for number in range(1, 41)}).define()
    engine.meter.scale = {flow.source: FACTOR, bq.id("big*"): FACTOR}
    yield flow
    engine.meter.scale = {}


def unpruned(flow, columns="day, n"):
    select = f"SELECT {columns} FROM `{flow.source}` WHERE day + 0 BETWEEN start_date AND end_date"
    flow.function(flow.transform, select)
    return flow


def source_reads(flow, engine, run):
    with engine.meter.record() as bills:
        run()
    return len([bill for bill in bills if bill.statement_type == "INSERT" and bill.parts(flow.source)])


def stopped(flow, *mode, **options):
    def run():
        with pytest.raises(BadRequest, match=STOPPED):
            flow.run(*mode, **options)

    return run


def test_a_run_stops_after_the_batch_and_later_runs_read_nothing_until_the_transform_is_mended(flow, engine):
    assert source_reads(flow, engine, stopped(unpruned(flow), batch_days=1)) == 1
    assert flow.rows() == {1: [1]}
    assert "overrun" in found(flow.log()[-1])
    assert "overrun" in found(flow.run(dry_run=True))
    assert source_reads(flow, engine, stopped(flow)) == 0
    with pytest.raises(BadRequest, match=STOPPED):
        verify(flow)
    assert source_reads(flow, engine, stopped(flow, "date_range", start_date=day(2), end_date=day(2))) == 0

    assert found(flow.define().run()) == {}
    assert len(flow.rows()) == 40


def test_a_higher_max_overrun_lets_the_flow_go_on(flow):
    stopped(unpruned(flow), max_dates_per_run=1)()
    stopped(flow, max_overrun=39)()
    assert flow.run(max_overrun=40, max_dates_per_run=1)["dates"] == days(2)
    assert len(flow.run()["dates"]) == 38


def test_a_batch_that_is_rolled_back_counts_too(flow, engine):
    unpruned(flow).bq.query(f"CREATE TABLE `{flow.destination}` (day DATE, n INT64) PARTITION BY day")
    run = stopped(flow, batch_days=1, assertions=[flow.assertion("n > 0")])
    assert (source_reads(flow, engine, run), flow.rows()) == (1, {})


def test_a_swap_that_overruns_is_undone_unless_it_is_whole(flow, engine):
    flow.run(latest_date=day(2))
    unpruned(flow, "day, CAST(n AS STRING) AS n")
    assert source_reads(flow, engine, stopped(flow, "full", latest_date=day(2), batch_days=1)) == 1
    assert flow.rows() == {1: [1], 2: [2]}

    unpruned(flow, "day, CAST(-n AS STRING) AS n")
    stopped(flow, "full", latest_date=day(1))()
    assert flow.rows() == {1: ["-1"], 2: ["2"]}
    assert flow.own_tables() == ["bqtools_runs", "bqtools_state_out", "out"]


def joined(flow, name="big"):
    """Joins a table of 8 GB, which is more than the whole source."""
    table = flow.bq.id(name)
    flow.bq.query(f"CREATE TABLE `{flow.bq.id('big')}` AS SELECT n FROM UNNEST(GENERATE_ARRAY(1, 100)) AS n")
    flow.bq.query(f"CREATE VIEW `{flow.bq.id('seen')}` AS SELECT n FROM `{flow.bq.id('big')}`")
    flow.define(f"SELECT day, n FROM source INNER JOIN `{table}` USING (n)")
    return table


def lookup_of_many_calls(flow):
    table = joined(flow)
    flow.run(lookups=[table])
    flow.put({3: [4], 9: [10]})
    return {"lookups": [table]}


def long_window(flow):
    flow.define_window(30, 0)
    return {"lookback_days": 30, "earliest_date": day(40)}


def named_thrice(flow):
    flow.define(" UNION ALL ".join(f"({flow.read()} AND n > {least})" for least in range(3)))
    return {}


def yearly_partition(flow):
    flow.bq.query(f"""CREATE TABLE `{flow.bq.id("big")}` PARTITION BY DATE_TRUNC(day, YEAR) AS
        SELECT * FROM `{flow.source}`""")
    flow.source = flow.bq.id("big")
    flow.define()
    return {}


def assertion_over_all_history(flow):
    return {"assertions": [flow.function(flow.bq.id("check"), f"SELECT day, n FROM `{flow.source}` WHERE n < 0")]}


def large_previous_day(flow):
    flow.destination = flow.bq.id("big")
    flow.bq.query(f"""CREATE TABLE `{flow.destination}` PARTITION BY day AS
        SELECT DATE '2023-12-31' AS day, n FROM UNNEST(GENERATE_ARRAY(1, 50)) AS n""")
    flow.define(f"""SELECT day, n + (SELECT MAX(n) FROM `{flow.destination}` WHERE day = start_date - 1) AS n
        FROM source""")
    return {"previous_days": 1}


def source_without_sizes(flow):
    flow.bq.query(f"CREATE VIEW `{flow.bq.id('seen')}` AS SELECT * FROM `{flow.source}`")
    unpruned(flow).source, hidden = flow.bq.id("seen"), flow.source
    dates = {"start_date": day(1), "end_date": day(1)}
    return {"execution_mode": "date_range", "additional_sources": [hidden], "max_dates_per_run": None, **dates}


HONEST = {
    "a lookup": lookup_of_many_calls,
    "a lookup that is kept": lambda flow: {"lookups": [{"table": joined(flow), "on_change": "keep"}]},
    "a view as a lookup": lambda flow: {"lookups": [joined(flow, "seen")]},
    "a window": long_window,
    "a source named three times": named_thrice,
    "a yearly partition": yearly_partition,
    "an assertion": assertion_over_all_history,
    "previous days": large_previous_day,
    "a view as the source": source_without_sizes,
}


@pytest.mark.parametrize("case", HONEST)
def test_an_honest_run_is_not_stopped(flow, case):
    options = {"max_dates_per_run": 2 if case == "a lookup" else 1, **HONEST[case](flow)}
    assert flow.run(**options)["status"] == "ok"


def test_a_kept_lookup_does_not_hide_a_source_that_is_not_pruned(flow):
    flow.bq.query(f"CREATE TABLE `{flow.bq.id('small')}` AS SELECT 1 AS n")
    stopped(unpruned(flow), max_dates_per_run=1, lookups=[{"table": flow.bq.id("small"), "on_change": "keep"}])()


def test_a_large_batch_takes_no_more_jobs_than_a_small_one(flow, engine):
    def jobs():
        seen = []
        with observing(engine, seen.append):
            flow.run(max_dates_per_run=10)
        return len([step for step in seen if step.is_job])

    jobs()
    large = jobs()
    engine.meter.scale = {}
    assert jobs() == large
