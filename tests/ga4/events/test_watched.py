"""Enrichments as the lookups that a flow watches."""

import pytest

from bqtools.library.options import ExecutionOptions
from tests.ga4.events.support import only
from tests.ga4.events.test_compiler import compile_for
from tests.ga4.events.test_incremental import Flow
from tests.ga4.export import event


def enrichment(name, key, *columns, table=None, **more):
    return {"name": name, "source": f"d.{table or name}", "join_key": key, "columns": list(columns), **more}


def lookups(*enrichments, **options):
    carried = compile_for(enrichments=list(enrichments), **options).execution_options
    ExecutionOptions(**carried)
    return carried["lookups"]


TIERS = enrichment("tiers", ["User_Id", "platform"], "tier")
PRODUCTS = enrichment("products", ["item_id", "platform"], "margin", level="item")


def test_an_enrichment_is_watched_on_its_columns_by_its_key():
    assert lookups(TIERS, PRODUCTS) == [
        {
            "table": "p1.d.tiers",
            "columns": ["platform", "tier", "user_id"],
            "fills": ["tier"],
            "key": ["platform", "user_id"],
        },
        {
            "table": "p1.d.products",
            "columns": ["item_id", "margin", "platform"],
            "fills": ["items"],
            "key": ["items.item_id", "platform"],
        },
    ]


@pytest.mark.parametrize(
    ("enrichments", "options", "key"),
    [
        ([TIERS], {"excluded_columns": ["platform"]}, ["user_id"]),
        ([TIERS], {"excluded_columns": ["platform", "user_id"]}, []),
        ([TIERS, enrichment("b", "stream_id", "platform")], {}, ["user_id"]),
        ([TIERS], {"custom_steps": [{"name": "s", "query": "SELECT * FROM enhanced_events WHERE tier = 1"}]}, []),
        ([enrichment("places", ["geo", "platform"], "zone")], {}, ["platform"]),
        ([PRODUCTS, enrichment("b", "stream_id", "platform")], {}, ["items.item_id"]),
        ([PRODUCTS, enrichment("b", "item_name", "item_id", level="item")], {}, ["platform"]),
        ([TIERS, enrichment("b", "user_id", "age", table="tiers")], {}, ["user_id"]),
        ([TIERS, enrichment("b", "stream_id", "age", table="tiers")], {}, []),
    ],
)
def test_the_key_is_what_the_table_stores_of_every_join(enrichments, options, key):
    assert lookups(*enrichments, **options)[0]["key"] == key


def test_an_enrichment_may_join_on_what_an_earlier_one_wrote():
    tiers, prices = lookups(TIERS, enrichment("prices", "tier", "discount"))
    assert (tiers["fills"], prices["key"]) == (["tier", "discount"], ["tier"])
    assert lookups(PRODUCTS, enrichment("bands", "margin", "band", level="item"))[1]["key"] == ["items.margin"]


def test_a_step_that_names_the_table_may_read_any_column():
    step = {"name": "s", "query": "SELECT * FROM enhanced_events LEFT JOIN d.tiers USING (stream_id)"}
    assert lookups(TIERS, custom_steps=[step]) == [{"table": "p1.d.tiers", "key": []}]


def test_on_change_is_passed_on_only_as_written():
    kept, rebuilt = TIERS | {"onChange": "KEEP"}, TIERS | {"on_change": "rebuild"}
    ages = enrichment("ages", "stream_id", "age", table="tiers")
    assert lookups(kept) == [{"table": "p1.d.tiers", "on_change": "keep"}]
    assert lookups(rebuilt)[0]["on_change"] == "rebuild"
    assert "on_change" not in lookups(rebuilt, ages)[0]
    assert lookups(kept, ages) == lookups(ages)
    assert compile_for(enrichments=[kept]).sql == compile_for(enrichments=[TIERS]).sql


@pytest.mark.slow
def test_a_changed_row_rebuilds_only_the_dates_that_hold_its_key(bq, engine):
    def order(day, user, *items):
        return [event(f"2026-01-0{day} 12:00", "purchase", user, day, items=[{"item_id": each} for each in items])]

    def stored():
        return [(row["tier"], [item["margin"] for item in row["items"]]) for row in flow.table()]

    flow, tiers, products = Flow(bq, engine), bq.id("tiers"), bq.id("products")
    flow.arrive(
        20, {"20260101": order(1, "a", "x"), "20260102": order(2, "b", "y", "z"), "20260103": order(3, "a", "z")}
    )
    bq.query(f"""
        CREATE TABLE `{tiers}` AS SELECT *, 1 AS tier, '' AS note FROM UNNEST(['a', 'b']) AS user_pseudo_id;
        CREATE TABLE `{products}` AS SELECT item_id, 1 AS margin FROM UNNEST(['x', 'y', 'z']) AS item_id""")
    enrichments = [
        enrichment("tiers", "user_pseudo_id", "tier", source=tiers),
        enrichment("products", "item_id", "margin", source=products, level="item"),
    ]
    narrow = only("user_pseudo_id", "items", "row_inserted_timestamp")
    flow.deploy(absent=["intraday"], enrichments=enrichments, daily_quality=False, **narrow)
    flow.run()

    bq.query(f"UPDATE `{tiers}` SET note = 'unread' WHERE TRUE")
    assert flow.run() == []
    bq.query(f"UPDATE `{tiers}` SET tier = 2 WHERE user_pseudo_id = 'a'")
    assert flow.run() == [1, 3]
    bq.query(f"UPDATE `{products}` SET margin = 5 WHERE item_id = 'z'")
    assert flow.run() == [2, 3]
    assert stored() == [(2, [1]), (1, [1, 5]), (2, [5])]
