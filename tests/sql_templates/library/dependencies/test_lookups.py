"""A changed lookup rebuilds the dates that it concerns, and no others."""

from datetime import datetime

import pytest
from google.api_core.exceptions import BadRequest

from bqtools.sql.scan import code_hash
from tests.support.flows import Flow, found, observing, reasons
from tests.support.lookups import NAMES, NamingFlow

pytestmark = pytest.mark.slow
ALL = dict.fromkeys((1, 2, 3), "lookup")


def test_a_change_rebuilds_every_date_and_an_equal_reload_none(bq):
    flow = NamingFlow(bq).watch(columns=["n", "name"])
    flow.run()
    assert flow.load(dict(reversed(NAMES.items())), comment="a column that nobody reads").run()["status"] == "idle"
    assert reasons(flow.load(NAMES | {3: "drei"}).run(dry_run=True)) == ALL
    assert reasons(flow.run()) == ALL
    assert flow.names() == NAMES | {3: "drei"}
    assert flow.run()["status"] == "idle"


def test_an_untouched_lookup_costs_an_idle_run_nothing(bq, engine):
    def cost():
        jobs = []
        with engine.meter.record() as bills, observing(engine, lambda step: jobs.append(step.is_job)):
            assert flow.run()["status"] == "idle"
        return sum(jobs), sum(bill.billed() for bill in bills)

    flow = NamingFlow(bq)
    flow.carry({"lookback_days": 0})
    flow.run()
    without = cost()
    assert flow.watch(key="n").run()["status"] == "idle"
    assert cost() == without


def test_with_a_key_only_the_dates_that_hold_it_are_rebuilt(bq):
    flow = NamingFlow(bq).watch(key="n")
    flow.put({4: [7, 1]}).run()
    assert reasons(flow.load(NAMES | {3: "drei"}).run(dry_run=True)) == {2: "lookup"}
    assert reasons(flow.run()) == {2: "lookup"}
    assert reasons(flow.load(NAMES | {3: "drei", 7: "seven", 9: "nine"}).run()) == {4: "lookup"}
    assert reasons(flow.load(NAMES | {3: "drei", 7: "seven"}).run()) == {}
    names = {n: name for n, name in NAMES.items() if n != 1} | {7: "seven"}
    assert reasons(flow.load(names).run()) == {1: "lookup", 2: "lookup", 4: "lookup"}
    assert flow.names() == names | {1: None}


def test_a_date_that_missed_one_change_is_not_cleared_by_the_next(bq):
    flow = NamingFlow(bq).watch(key="n")
    flow.run()
    assert reasons(flow.load(NAMES | {1: "eins", 5: "fünf"}).run(max_dates_per_run=1)) == {1: "lookup"}
    assert reasons(flow.load(NAMES | {1: "eins", 5: "fünf", 3: "drei"}).run()) == {2: "lookup", 3: "lookup"}


def test_without_its_table_of_keys_a_flow_rebuilds_every_date(bq):
    flow = NamingFlow(bq).watch(key="n")
    flow.run()
    bq.query(f"DROP TABLE `{bq.id('bqtools_keys_out')}`")
    assert reasons(flow.load(NAMES | {3: "drei"}).run()) == ALL
    assert reasons(flow.load(NAMES).run()) == {2: "lookup"}


def test_a_key_may_be_a_field_of_an_array(bq):
    flow = NamingFlow(bq).watch(key="items.n")
    flow.define(f"""
        SELECT day, ARRAY_AGG(STRUCT(n, l.name) ORDER BY n) AS items
        FROM source LEFT JOIN `{flow.lookup}` AS l USING (n) GROUP BY day""").run()
    assert reasons(flow.load(NAMES | {6: "sechs"}).run()) == {3: "lookup"}
    assert found(flow.load({n: None if n < 3 else name for n, name in NAMES.items()}).run()) == {"lookup_shrank": [1]}


def test_keep_leaves_each_date_the_values_of_its_build(bq):
    flow = NamingFlow(bq).watch(on_change="keep")
    flow.run()
    flow.load({1: "eins", 7: "sieben"}).put({4: [7]})
    result = flow.run()
    assert (reasons(result), found(result)) == ({4: "new"}, {})
    assert flow.names() == NAMES | {7: "sieben"}


def test_a_lookup_that_is_listed_late_rebuilds_only_the_dates_older_than_its_last_change(bq):
    flow = NamingFlow(bq)
    flow.run()
    flow.load(NAMES | {1: "eins"}).put({4: [1]}).run()
    assert reasons(flow.watch().run()) == ALL


def test_idle_runs_compare_a_view_once_a_day(bq, engine):
    engine.set_clock(datetime(2024, 2, 1, 8))
    flow = NamingFlow(bq, read="seen")
    flow.carry({"lookups": [bq.id("seen")]})
    flow.run()
    flow.load(NAMES | {1: "eins"})
    engine.set_clock(datetime(2024, 2, 1, 23))
    with engine.meter.record() as bills:
        assert flow.run()["status"] == "idle"
    assert not any(bill.parts(flow.lookup) for bill in bills)
    engine.set_clock(datetime(2024, 2, 2, 7))
    assert found(flow.run(dry_run=True)) == {"uncompared": []}
    assert reasons(flow.run()) == ALL
    engine.set_clock(datetime(2024, 2, 3, 7))
    assert flow.run()["status"] == "idle"


def test_a_date_built_while_a_view_was_briefly_different_is_built_again(bq, engine):
    engine.set_clock(datetime(2024, 2, 1, 8))
    flow = NamingFlow(bq, read="seen")
    flow.carry({"lookups": [bq.id("seen")]})
    flow.run()
    flow.load(NAMES | {1: "typo"}).put({4: [1]}).run()
    flow.load(NAMES)
    engine.set_clock(datetime(2024, 2, 2, 8))
    flow.run()
    assert bq.value(f"SELECT COUNTIF(name = 'typo') FROM `{flow.destination}`") == 0


def test_a_view_whose_tables_are_listed_is_compared_when_they_change(bq):
    flow = NamingFlow(bq, read="seen")
    flow.carry({"lookups": [{"table": bq.id("seen"), "key": "n", "reads": [flow.lookup]}]})
    flow.run()
    assert reasons(flow.load(NAMES | {1: "eins"}).run()) == {1: "lookup"}


def test_after_an_edit_that_no_deploy_has_seen_lookups_are_compared_whole(bq):
    flow = NamingFlow(bq, read="seen")
    hashes = {bq.id("seen"): code_hash(bq.client.get_table(bq.id("seen")).view_query)}
    definitions = {"views": [bq.id("seen")], "hashes": hashes}
    flow.carry({"lookups": [{"table": flow.lookup, "columns": ["n", "name"]}], "definitions": definitions})
    flow.run()
    assert flow.load(NAMES, comment="unread").run()["status"] == "idle"

    bq.query(f"CREATE OR REPLACE VIEW `{bq.id('seen')}` AS SELECT n, comment AS name FROM `{flow.lookup}`")
    assert found(flow.run()) == {"edited": []}
    flow.load(NAMES, comment="read").run()
    assert flow.names() == dict.fromkeys(NAMES, "read")


def test_all_shards_of_a_prefix_are_one_lookup(bq):
    def rate(shard, value):
        bq.query(f"CREATE OR REPLACE TABLE `{bq.id('rates_' + shard)}` AS SELECT {value} AS rate")

    rate("a", 2)
    flow = Flow(bq).put({1: [1]})
    flow.define(f"SELECT day, n * (SELECT SUM(rate) FROM `{bq.id('rates_*')}`) AS n FROM source")
    flow.run(lookups=[bq.id("rates_*")])
    rate("b", 3)
    assert reasons(flow.run(lookups=[bq.id("rates_*")])) == {1: "lookup"}
    assert flow.rows() == {1: [5]}


def test_a_lookup_that_requires_a_filter_is_compared_by_content_too(bq):
    bq.query(f"""CREATE TABLE `{bq.id("rates")}` PARTITION BY d OPTIONS (require_partition_filter = TRUE)
        AS SELECT DATE '2020-01-01' AS d, 2 AS rate""")
    flow = Flow(bq).put({1: [1]})
    flow.define(f"SELECT day, n * rate AS n FROM source, `{bq.id('rates')}` WHERE d = '2020-01-01'")
    flow.carry({"lookups": [bq.id("rates")]})
    flow.run()
    bq.query(f"UPDATE `{bq.id('rates')}` SET rate = 2 WHERE d = '2020-01-01'")
    assert flow.run()["dates"] == []
    bq.query(f"UPDATE `{bq.id('rates')}` SET rate = 3 WHERE d = '2020-01-01'")
    flow.run()
    assert flow.rows() == {1: [3]}


def test_a_lookup_whose_metadata_is_hidden_is_compared_by_content(bq, engine):
    def deny(step):
        if f"`{elsewhere}.__TABLES__`" in step.text:
            raise RuntimeError(f"Access Denied: Dataset {elsewhere}")

    elsewhere = bq.new_dataset()
    bq.query(f"CREATE TABLE `{elsewhere}.rates` AS SELECT 2 AS rate")
    flow = Flow(bq).put({1: [1]}).define(f"SELECT day, n * rate AS n FROM source, `{elsewhere}.rates`")
    flow.carry({"lookups": [f"{elsewhere}.rates"]})
    with observing(engine, deny):
        engine.set_clock(datetime(2031, 2, 1))
        flow.run()
        bq.query(f"UPDATE `{elsewhere}.rates` SET rate = 3 WHERE TRUE")
        engine.set_clock(datetime(2031, 2, 2))
        flow.run()
    assert flow.rows() == {1: [3]}


def test_a_date_built_in_the_middle_of_a_reload_is_built_again(bq, engine):
    def empty_the_lookup(step):
        if step.text.startswith("BEGIN TRANSACTION") and not emptied:
            emptied.append(True)
            flow.load({})

    flow, emptied = NamingFlow(bq).watch(key="n"), []
    flow.run()
    flow.put({4: [1]})
    with observing(engine, empty_the_lookup):
        flow.run()
    assert reasons(flow.load(NAMES).run()) == {4: "lookup"}
    assert bq.value(f"SELECT name FROM `{flow.destination}` WHERE day = '2024-01-04'") == "one"


def test_a_mended_lookup_gives_a_failed_assertion_another_try(bq):
    flow = NamingFlow(bq)
    flow.run()
    flow.put({4: [7]})
    flow.carry({"lookups": [flow.lookup], "assertions": [flow.assertion("name IS NULL")]})
    for _ in range(2):
        with pytest.raises(BadRequest, match="returned 1 row"):
            flow.run()
    assert reasons(flow.load(NAMES | {7: "seven"}).run())[4] == "retry"


@pytest.mark.parametrize(
    ("lookup", "message"),
    [
        ({"table": "~.nameless"}, "nameless does not exist, but is among the lookups"),
        ({"table": "~.out"}, "both a lookup and the destination"),
        ({"key": "n"}, "The table of a lookup is NULL"),
        ({"table": "~.names", "key": "m"}, "names cannot be read. Check its key"),
        ({"table": "~.names", "columns": ["n` FROM x --"]}, "is not a column name"),
        ({"table": "~.names", "on_change": "never"}, "on_change .one of rebuild, keep"),
    ],
)
def test_a_bad_lookup_is_refused_before_any_row_is_written(bq, lookup, message):
    flow = NamingFlow(bq)
    lookup = {key: value.replace("~", bq.dataset) if key == "table" else value for key, value in lookup.items()}
    with pytest.raises(BadRequest, match=message):
        flow.run(lookups=[lookup])
    assert "out" not in flow.own_tables()


def test_a_callers_lists_add_to_the_carried_ones(bq):
    flow = NamingFlow(bq)
    flow.run()
    carried = flow.assertion("name = 'bad'", name="carried")
    given = flow.assertion("name = 'worse'", name="given")
    flow.carry({"assertions": [carried], "lookups": [{"table": flow.lookup, "key": "n"}], "lookback_days": 1})
    flow.run()
    flow.load(NAMES | {1: "bad", 3: "worse"})
    with pytest.raises(BadRequest, match=r"(?s)(?=.*carried returned)(?=.*given returned)"):
        flow.run(assertions=[given], lookups=[flow.lookup], additional_sources=[], lookback_days=0)
    assert reasons(flow.log()[-1]) == {}
    assert reasons(flow.load(NAMES).put({3: [5]}).run(lookback_days=0)) == {1: "retry", 2: "retry", 3: "changed"}
    assert reasons(flow.put({2: [3]}).run(lookback_days=0)) == {2: "changed", 3: "changed"}
