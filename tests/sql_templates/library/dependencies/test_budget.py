"""History is rebuilt unasked only within max_rebuild_gb."""

from datetime import datetime

import pytest
from google.api_core.exceptions import BadRequest
from local_bigquery.sql.rules import information_schema as views

from tests.support.flows import Flow, found, reasons
from tests.support.lookups import NAMES, NamingFlow

pytestmark = pytest.mark.slow
# A row has 16 bytes, so the three dates take 48.
ENOUGH_FOR_ONE, TOO_LITTLE = 70e-9, 40e-9
ALL = dict.fromkeys((1, 2, 3), "transform")


def built(bq, budget):
    flow = Flow(bq).put({1: [1], 2: [2], 3: [3]})
    flow.carry({"max_rebuild_gb": budget})
    flow.run()
    return flow


def times(flow, factor):
    return flow.define(f"SELECT day, {factor} * n AS n FROM source")


def test_a_second_rebuild_waits_for_tomorrows_budget(bq, engine):
    engine.set_clock(datetime(2024, 2, 1, 8))
    flow = built(bq, ENOUGH_FOR_ONE)
    assert reasons(times(flow, 2).run()) == ALL
    engine.set_clock(datetime(2024, 2, 2, 7))
    result = times(flow, 3).put({2: [20]}).run()
    assert (reasons(result), found(result)) == ({2: "changed"}, {"pending": [1, 3]})
    engine.set_clock(datetime(2024, 2, 2, 9))
    assert reasons(flow.run()) == {1: "transform", 3: "transform"}
    assert flow.rows() == {1: [3], 2: [60], 3: [9]}


def test_over_the_budget_the_run_does_its_other_work_and_raises(bq):
    flow = times(built(bq, TOO_LITTLE), 2).put({4: [4]})
    with pytest.raises(BadRequest, match=r"2024-01-01 to 2024-01-03. Rebuilding them reads up to .* GB.*--rebuild"):
        flow.run()
    assert flow.rows() == {1: [1], 2: [2], 3: [3], 4: [8]}
    assert found(flow.run(dry_run=True)) == {"over_rebuild_budget": [1, 2, 3]}

    assert reasons(flow.run(decision="rebuild", max_dates_per_run=1)) == {1: "transform"}
    assert reasons(flow.run()) == {2: "transform", 3: "transform"}


def test_kept_dates_are_quiet_until_the_next_edit_and_then_ask(bq):
    flow = times(built(bq, TOO_LITTLE), 2)
    assert found(flow.run(decision="keep_history")) == found(flow.run(max_rebuild_gb=1)) == {"outdated": [1, 2, 3]}
    assert found(times(flow, 3).run(max_rebuild_gb=1)) == {"kept_before": [1, 2, 3]}
    assert found(flow.run(decision="keep_history")) == found(flow.run()) == {"outdated": [1, 2, 3]}
    assert flow.rows() == {1: [1], 2: [2], 3: [3]}
    assert reasons(flow.run(decision="rebuild")) == ALL


def test_dates_that_a_lookup_puts_over_the_budget_can_be_kept(bq):
    flow = NamingFlow(bq)
    flow.carry({"lookups": [flow.lookup], "max_rebuild_gb": TOO_LITTLE})
    flow.run()
    flow.load(NAMES | {1: "eins"})
    assert found(flow.run(decision="keep_history")) == found(flow.run()) == {"outdated": [1, 2, 3]}
    assert flow.names() == NAMES


def test_ordinary_dates_go_first_and_a_capped_rebuild_is_charged_once(bq):
    flow = times(built(bq, 50e-9), 2).put({4: [4]})
    assert [reasons(flow.run(max_dates_per_run=2)) for _ in range(2)] == [
        {1: "transform", 4: "new"},
        {2: "transform", 3: "transform"},
    ]


def test_a_rebuild_over_max_source_gb_does_not_stop_new_dates(bq):
    flow = times(built(bq, 100), 2).put({4: [4]})
    with pytest.raises(BadRequest, match="Rebuilding them reads"):
        flow.run(max_source_gb=TOO_LITTLE)
    assert flow.rows()[4] == [8]


def test_an_edit_that_widens_the_window_is_within_the_budget_too(bq):
    flow = built(bq, TOO_LITTLE).define_window(1, 0)
    assert found(flow.run(lookback_days=1, dry_run=True)) == {"over_rebuild_budget": [1, 2, 3]}


def test_a_large_lookup_is_compared_only_by_a_real_run_and_at_the_budgets_cost(bq, engine, monkeypatch):
    def listed_as_4_gb(*arguments, listed=views.VIEWS["__TABLES__"]):
        columns, rows = listed(*arguments)
        return columns, [[*row[:-2], 4 * 10**9, row[-1]] if row[2] == "names" else row for row in rows]

    engine.set_clock(datetime(2024, 2, 1, 8))
    flow = NamingFlow(bq)
    monkeypatch.setitem(views.VIEWS, "__TABLES__", listed_as_4_gb)
    flow.carry({"lookups": [flow.lookup], "max_rebuild_gb": 10})
    flow.run()
    assert found(flow.load(NAMES).run(dry_run=True)) == {"uncompared": []}
    assert found(flow.run()) == {}
    assert found(flow.load(NAMES | {1: "uno"}).run()) == {"uncompared": []}
    engine.set_clock(datetime(2024, 2, 2, 9))
    assert set(reasons(flow.run())) == {1, 2, 3}
