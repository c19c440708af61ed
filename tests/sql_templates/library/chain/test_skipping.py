"""run_flows skips a flow only while a run of it would find nothing to do."""

from datetime import UTC, datetime

import pytest
from google.api_core.exceptions import BadRequest

from tests.sql_templates.library.chain.support import Script, entry
from tests.sql_templates.library.whole.support import Totals
from tests.support.flows import Flow, day, found, observing

MIB = 2**20


def at(number, hour, minute=0):
    return datetime(2024, 1, number, hour, minute, tzinfo=UTC)


@pytest.fixture(autouse=True)
def morning(bq, engine):
    engine.set_clock(at(10, 6))


@pytest.mark.slow
def test_an_idle_chain_takes_one_look_and_a_change_wakes_only_its_readers(bq, engine):
    first = Flow(bq, name="first").put({1: [1]}).define()
    second = Flow(bq, name="second", upstream=first)
    first.run()
    totals = Totals(bq).add((1, "ann", 5))
    script = Script(bq, first, totals, second.define()).settle()

    seen = []
    with engine.meter.record() as bills, observing(engine, seen.append):
        job = bq.job(script.sql)
    assert sum(step.is_job for step in seen) == 6
    assert sum(bill.billed() for bill in bills) == 30 * MIB
    assert [row["status"] for row in script.logged(job.job_id)] == ["idle"] * 3

    first.put({2: [2]})
    assert script.run() == ["ok", "unchanged", "ok"]
    assert second.rows() == {1: [1], 2: [2]}
    assert script.run() == ["idle", "unchanged", "idle"]
    assert script.run() == ["unchanged"] * 3


def stream(bq, table, **row):
    assert bq.client.insert_rows_json(table, [row]) == []


@pytest.mark.slow
def test_each_change_around_a_dated_flow_ends_the_skipping(bq, engine):
    flow = Flow(bq, sharded=False).put({1: [1], 9: [9]})
    bq.query(f"CREATE TABLE `{bq.id('rates')}` AS SELECT 1 AS rate")
    bq.query(f"CREATE VIEW `{bq.id('rate_view')}` AS SELECT rate FROM `{bq.id('rates')}`")
    bq.query(f"CREATE FUNCTION `{bq.id('scaled')}`(n INT64) AS (n)")
    select = f"SELECT day, `{bq.id('scaled')}`(n) * rate AS n FROM source, `{bq.id('rate_view')}`"
    options = {
        "lookups": [bq.id("rates")],
        "definitions": {"views": [bq.id("rate_view")], "functions": [bq.id("scaled")]},
        "latest_date": day(9),
    }
    flow.define(select).carry(options)
    script = Script(bq, flow).settle()

    def follows(rows):
        assert script.run() == ["ok"]
        assert flow.rows() == rows
        assert [script.run(), script.run()] == [["idle"], ["unchanged"]]

    bq.query(f"UPDATE `{flow.source}` SET n = 2 WHERE n = 1")
    follows({1: [2], 9: [9]})
    bq.query(f"UPDATE `{bq.id('rates')}` SET rate = 2 WHERE TRUE")
    follows({1: [4], 9: [18]})
    bq.query(f"CREATE OR REPLACE VIEW `{bq.id('rate_view')}` AS SELECT rate + 1 AS rate FROM `{bq.id('rates')}`")
    follows({1: [6], 9: [27]})
    bq.query(f"CREATE OR REPLACE FUNCTION `{bq.id('scaled')}`(n INT64) AS (-n)")
    follows({1: [-6], 9: [-27]})
    flow.define()
    follows({1: [2], 9: [9]})
    bq.query(f"DELETE FROM `{flow.destination}` WHERE day = '2024-01-01'")
    follows({1: [2], 9: [9]})
    flow.put({10: [10]})
    script.settle()
    flow.carry({**options, "latest_date": None})
    follows({1: [2], 9: [9], 10: [10]})
    stream(bq, flow.source, day="2024-01-10", n=11)
    assert script.run() == ["ok"]
    assert flow.rows()[10] == [10, 11]


@pytest.mark.slow
def test_shards_count_by_their_kind_and_an_entry_by_its_options(bq):
    flow = Flow(bq).put({1: [1]}).define()
    script = Script(bq, entry(flow, execution_options={"export_types": ["daily"]})).settle()
    flow.put({2: [2]}, kind="fresh")
    assert script.run() == ["unchanged"]
    script.entries = [entry(flow)]
    assert script.run() == ["ok"]
    script.settle()
    flow.put({2: [3]}, kind="fresh")
    assert script.run() == ["ok"]
    assert flow.rows() == {1: [1], 2: [3]}


@pytest.mark.slow
@pytest.mark.parametrize("layout", ["", "PARTITION BY day OPTIONS (require_partition_filter = TRUE)"])
def test_a_table_sees_a_streamed_row(bq, layout):
    select = "SELECT customer, SUM(amount) AS total FROM orders WHERE day > '2000-01-01' GROUP BY customer"
    totals = Totals(bq, select, layout=layout).add((1, "ann", 5))
    script = Script(bq, totals).settle()
    stream(bq, totals.orders, day="2024-01-02", customer="ann", amount=1)
    assert script.run() == ["ok"]
    assert totals.rows() == [("ann", 6)]


@pytest.mark.slow
def test_a_view_is_checked_again_when_its_assertion_is_edited(bq):
    totals = Totals(bq).add((1, "ann", 5))
    totals.query("CREATE VIEW `~.totals` AS SELECT * FROM `~.totals_transform`()")
    totals.options["assertions"] = [totals.assertion("total > 9")]
    script = Script(bq, entry(totals, kind="view", name="checked")).settle()
    totals.assertion("total > 4")
    with pytest.raises(BadRequest, match=r"flows failed\nchecked: .*ssertion"):
        script.run()


@pytest.mark.slow
def test_options_that_are_computed_are_never_taken_as_unchanged(bq):
    flow = Flow(bq).put({1: [1], 2: [2]}).define()
    bq.query(f"CREATE TABLE `{bq.id('settings')}` AS SELECT '2024-01-01' AS latest_date")
    bq.query(f"""CREATE FUNCTION `{flow.transform}_options`() RETURNS JSON
        AS ((SELECT TO_JSON(STRUCT(s AS execution_options)) FROM `{bq.id("settings")}` AS s))""")
    script = Script(bq, flow)
    assert [script.run() for _ in range(3)] == [["ok"], ["idle"], ["idle"]]
    bq.query(f"UPDATE `{bq.id('settings')}` SET latest_date = '2024-01-02' WHERE TRUE")
    script.run()
    assert flow.rows() == {1: [1], 2: [2]}


@pytest.mark.slow
def test_a_flow_is_surveyed_at_its_own_midnight_and_when_its_source_grows_old(bq, engine):
    flow = Flow(bq).put({9: [9], 10: [10]}).define()
    flow.carry({"time_zone": "Asia/Tokyo", "latest_date": "yesterday", "max_source_age_hours": 12})
    script = Script(bq, flow).settle()
    engine.set_clock(at(10, 14, 55))
    assert (script.run(), flow.rows()) == (["unchanged"], {9: [9]})
    engine.set_clock(at(10, 15, 5))
    assert (script.run(), flow.rows()) == (["ok"], {9: [9], 10: [10]})
    script.settle()
    engine.set_clock(at(10, 18, 5))
    with pytest.raises(BadRequest, match=r"has not changed for 12\.1 hours"):
        script.run()


@pytest.mark.slow
def test_a_rebuild_that_waits_for_the_budget_starts_as_soon_as_that_allows(bq, engine):
    flow = Flow(bq).put({1: list(range(100))}).define()
    flow.carry({"max_rebuild_gb": 2000e-9})
    script = Script(bq, flow)
    script.run()
    flow.define("SELECT day, 1 AS n FROM source")
    assert script.run() == ["ok"]
    flow.define("SELECT day, 2 AS n FROM source")
    engine.set_clock(at(11, 5))
    script.settle()
    assert set(flow.rows()[1]) == {1}
    engine.set_clock(at(11, 6, 5))
    assert (script.run(), set(flow.rows()[1])) == (["ok"], {2})


@pytest.mark.slow
def test_a_change_between_the_survey_and_the_note_is_not_taken_for_seen(bq, engine):
    flow = Flow(bq).put({1: [1]}).define()
    script = Script(bq, flow)
    script.run()
    late = [{2: [2]}]

    def change(step):
        if step.text.startswith(f"INSERT INTO `{bq.id('bqtools_watches')}`") and late:
            flow.put(late.pop())

    with observing(engine, change):
        assert script.run() == ["idle"]
    assert (late, script.run()) == ([], ["ok"])


@pytest.mark.slow
def test_a_skipped_flow_logs_its_warnings_and_held_dates_again(bq):
    flow = Flow(bq).put({1: [1], 2: [2], 3: [3]}).define()
    script = Script(bq, flow)
    script.run()
    flow.drop(2)
    script.settle()
    surveyed, skipped = flow.log()[-2:]
    same = ("source_id", "transform_id", "revision", "status", "execution_mode", "held_date_count", "warnings")
    assert [skipped[key] for key in same] == [surveyed[key] for key in same]
    assert (skipped["held_date_count"], len(skipped["warnings"])) == (1, 1)
    assert found(skipped) == {**found(surveyed), "unchanged": []}


@pytest.mark.slow
@pytest.mark.parametrize("table", ["bqtools_watches", "bqtools_runs", "bqtools_state_out"])
def test_the_loss_of_one_of_our_tables_costs_only_a_survey(bq, table):
    flow = Flow(bq).put({1: [1]}).define()
    script = Script(bq, flow).settle()
    bq.query(f"DROP TABLE `{bq.id(table)}`")
    assert script.run() == ["idle"]
    script.settle()
