"""A lookup that is trimmed or emptied takes no history with it."""

import pytest

from tests.support.flows import Flow, found, observing, reasons
from tests.support.lookups import NAMES, NamingFlow

pytestmark = pytest.mark.slow
WITHOUT_DAY_1 = {3: "three", 4: "four", 5: "five", 6: "sechs"}


@pytest.mark.parametrize(
    "shape",
    [{}, {"join": "JOIN"}, {"name": "IFNULL(l.name, 'unknown')"}],
    ids=["values become NULL", "rows go", "a default hides it"],
)
def test_an_emptied_lookup_holds_every_date_until_it_is_refilled(bq, shape):
    flow = NamingFlow(bq, **shape).watch()
    flow.run()
    assert found(flow.load({}).run()) == found(flow.run()) == {"lookup_shrank": [1, 2, 3]}
    assert flow.names() == NAMES
    result = flow.load(NAMES).run()
    assert (result["status"], found(result)) == ("idle", {})


def test_the_other_dates_follow_and_rebuild_settles_the_rest(bq, engine):
    flow = NamingFlow(bq).watch(fills=["name"])
    flow.run()
    result = flow.load(WITHOUT_DAY_1).run()
    assert (reasons(result), found(result)) == ({2: "lookup", 3: "lookup"}, {"lookup_shrank": [1]})
    assert flow.names() == NAMES | WITHOUT_DAY_1
    with engine.meter.record() as bills:
        flow.run()
    assert not any(bill.parts(flow.source) for bill in bills)

    assert reasons(flow.run(decision="rebuild")) == {1: "decided"}
    assert flow.names() == {1: None, 2: None} | WITHOUT_DAY_1


def test_keeping_a_date_does_not_freeze_a_change_that_nobody_was_asked_about(bq):
    flow = NamingFlow(bq).watch(key="n")
    flow.run()
    flow.load(WITHOUT_DAY_1).run()
    result = flow.load(WITHOUT_DAY_1 | {3: "drei"}).run(decision="keep_history")
    assert (reasons(result), found(result)) == ({2: "lookup"}, {"held": [1]})


def test_a_kept_date_is_quiet_until_its_inputs_change(bq):
    flow = NamingFlow(bq).watch(key="n")
    flow.run()
    flow.load(WITHOUT_DAY_1).run()
    assert found(flow.run(decision="keep_history")) == found(flow.run(decision="rebuild")) == {"held": [1]}
    assert found(flow.put({1: [1, 2, 2]}).run()) == {"lookup_shrank": [1]}
    assert reasons(flow.load(NAMES).run()) == {1: "changed", 3: "lookup"}
    assert flow.rows()[1] == [1, 2, 2]


@pytest.mark.parametrize("table", [None, {"clustering_column_list": ["n"]}], ids=["in place", "by a swap"])
def test_a_full_run_keeps_them_too(bq, table):
    flow = NamingFlow(bq).watch()
    flow.run()
    result = flow.load(WITHOUT_DAY_1).run("full", table)
    assert (reasons(result), found(result)) == ({2: "full", 3: "full"}, {"lookup_shrank": [1]})
    assert flow.names() == NAMES | WITHOUT_DAY_1
    assert flow.table().clustering_fields == (table and ["n"])


def test_losses_behind_a_default_add_up(bq):
    flow = NamingFlow(bq, name="IFNULL(l.name, 'unknown')").watch(key="n")
    flow.run()
    assert reasons(flow.load({n: NAMES[n] for n in (2, 3, 4, 6)}).run()) == {1: "lookup", 3: "lookup"}
    assert found(flow.load({n: NAMES[n] for n in (2, 6)}).run()) == {"lookup_shrank": [2]}


@pytest.mark.parametrize("was_kept", [False, True], ids=["at once", "after it was kept"])
def test_renaming_a_column_does_not_hide_what_a_lookup_has_lost(bq, was_kept):
    def rename(column):
        flow.define(f"SELECT day, n, l.name AS {column} FROM source LEFT JOIN `{flow.lookup}` AS l USING (n)")
        return flow.watch(fills=[column])

    flow = NamingFlow(bq).watch(fills=["name"])
    flow.run()
    flow.load(WITHOUT_DAY_1)
    if was_kept:
        flow.run()
        flow.run(decision="keep_history")
    assert 1 in found(rename("label").run())["held" if was_kept else "lookup_shrank"]
    bq.query(f"ALTER TABLE `{flow.lookup}` RENAME TO labels")
    flow.lookup = bq.id("labels")
    assert 1 in found(rename("title").run())["lookup_shrank"]
    assert flow.names()[1] == "one"


def test_an_adopted_date_keeps_the_values_of_a_source_that_lost_them_long_ago(bq):
    flow = Flow(bq).put({1: [1], 2: [2]})
    bq.query(f"CREATE TABLE `{bq.id('fx')}` PARTITION BY day AS SELECT DATE '2024-01-02' AS day, 5 AS rate")
    bq.query(f"CREATE TABLE `{flow.destination}` PARTITION BY day AS SELECT *, 5 AS rate FROM `{flow.source}*`")
    flow.define(f"SELECT day, n, rate FROM source LEFT JOIN `{bq.id('fx')}` USING (day)")
    flow.carry({"additional_sources": [bq.id("fx")]})
    flow.run()
    result = flow.put({1: [1, 1], 2: [2, 2]}).run()
    assert (reasons(result), found(result)) == ({2: "changed"}, found(flow.run()))
    assert found(result) == {"lookup_shrank": [1]}


def test_allow_history_loss_lets_the_table_follow(bq):
    flow = NamingFlow(bq).watch()
    flow.run()
    assert found(flow.load({}).run(allow_history_loss=[flow.lookup])) == {}
    assert flow.names() == dict.fromkeys(NAMES)


def test_a_late_row_does_not_read_a_view_that_was_emptied_since_the_days_comparison(bq):
    flow = NamingFlow(bq, read="seen")
    flow.carry({"lookups": [bq.id("seen")]})
    flow.run()
    assert found(flow.load({}).put({1: [1, 2, 2]}).run()) == {"lookup_shrank": [1, 2, 3]}
    assert flow.names() == NAMES


def test_nor_does_it_read_a_lookup_that_is_emptied_during_the_run(bq, engine):
    def empty_the_lookup(step):
        if step.text.startswith("BEGIN TRANSACTION") and not emptied:
            emptied.append(True)
            flow.load({})

    flow, emptied = NamingFlow(bq).watch(), []
    flow.run()
    flow.put({1: [1, 2, 2]})
    with observing(engine, empty_the_lookup):
        assert found(flow.run()) == {"source_shrank": [1]}
    assert flow.names() == NAMES


def test_a_lookup_that_loses_its_rows_as_it_becomes_a_source(bq):
    flow, rates = Flow(bq).put({1: [1], 2: [2], 3: [3]}), bq.id("rates")
    bq.query(f"CREATE TABLE `{rates}` AS SELECT DISTINCT day, 10 AS rate FROM `{flow.source}*`")
    flow.define(f"SELECT day, n * IFNULL(rate, 1) AS n FROM source LEFT JOIN `{rates}` USING (day)")
    flow.run(lookups=[rates])
    bq.query(f"""DROP TABLE `{rates}`;
        CREATE TABLE `{rates}` PARTITION BY day AS SELECT DATE '2024-01-03' AS day, 10 AS rate""")
    assert found(flow.run(additional_sources=[rates])) == {"lookup_shrank": [1, 2]}
    flow.put({2: [4]}).run(additional_sources=[rates])
    assert flow.rows() == {1: [10], 2: [20], 3: [30]}
