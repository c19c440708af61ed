"""Transactions and items from raw shards."""

import pytest

from bqtools.ga4.events import Ga4Events
from bqtools.ga4.items import Ga4Items
from bqtools.ga4.transactions import Ga4Transactions
from tests.ga4.chain import Chain, at, by_day, day_of, unordered
from tests.ga4.export import event, load_shards


def purchase(transaction, day, revenue, time="12:00", user="buyer", params=None, **more):
    ecommerce = {"transaction_id": transaction, "purchase_revenue": revenue, **more}
    return event(at(day, time), "purchase", user, day, params, ecommerce=ecommerce)


def refund(transaction, day, value, time="12:00"):
    """Sent from a server: no user and no session."""
    return event(at(day, time), "refund", None, None, ecommerce={"transaction_id": transaction, "refund_value": value})


def shop(user, name, time, *items, day=1, session=1):
    """Items are "id" or "id@list"."""
    parts = [item.partition("@") for item in items]
    rows = [{"item_id": id_, "item_list_name": name or None, "price": 2.5, "quantity": 2} for id_, _, name in parts]
    return event(at(day, time), name, user, session, items=rows)


EXPORT = [
    purchase("plain", 1, 10.0, params={"currency": "EUR"}, tax_value=2.0, purchase_revenue_in_usd=11.0),
    purchase("repeated", 1, 21.0, "12:05"), purchase("repeated", 1, 20.0), purchase("repeated", 31, 22.0),
    purchase("reused", 1, 30.0), purchase("reused", 32, 31.0),
    *(purchase("reloaded", day, 35.0) for day in (1, 31, 32)),
    purchase("two devices", 1, 40.0), purchase("two devices", 2, 41.0, user="other"),
    purchase(None, 1, 1.0), purchase("(not set)", 1, 2.0), purchase("", 1, 3.0), refund(None, 1, 4.0),
    purchase("int value", 1, None, params={"value": 50}), purchase("no value", 1, "NaN"),
    purchase("refunded", 1, 1.0), refund("refunded", 1, 0.1, "11:00"), refund("refunded", 31, 0.2),
    purchase("late refund", 1, 70.0), refund("late refund", 32, 70.0),
    shop("picks", "view_item_list", "10:00", "a@Seen", "b@Seen"),
    shop("picks", "select_item", "10:01", "a@Search"), shop("picks", "add_to_cart", "10:02", "a", "b@Own", "c"),
    shop("picks", "select_item", "10:03", "a@Related"), shop("picks", "select_promotion", "10:04", "a"),
    shop("picks", "begin_checkout", "10:05", "a@Cart"), shop("picks", "compare", "10:06", "a"),
    shop("picks", "view_item", "15:00", "a", session=2),
    shop("night", "select_item", "23:59", "a@Search"), shop("night", "view_item", "00:01", "a", day=2),
    shop("night", "view_item", "12:00", "a", day=31),
    shop("same time", "view_item", "10:00", "a"), shop("same time", "select_item", "10:00", "a@Search"),
    shop("no id", "select_item", "10:00", "(not set)@Search"), shop("no id", "view_item", "10:01", "(not set)"),
    shop(None, "select_item", "10:00", "a@Search"), shop(None, "view_item", "10:01", "a"),
]  # fmt: skip


@pytest.fixture(scope="module")
def chain(module_bq):
    load_shards(module_bq, by_day(EXPORT))
    return Chain(module_bq)


@pytest.fixture(scope="module")
def transactions(chain):
    return chain.rows("transactions", Ga4Transactions())


@pytest.fixture(scope="module")
def items(chain):
    return chain.rows("items", Ga4Items())


def summary(rows, transaction):
    """Day, revenue, refund, net revenue and purchase events of each row of a transaction."""
    values = ["purchase_revenue", "refund_value", "net_revenue", "purchase_event_count"]
    found = [row for row in rows if row["transaction_id"] == transaction]
    found.sort(key=lambda row: (row["transaction_date"], row["net_revenue"]))
    return [(day_of(row["transaction_date"]), *(row[name] for name in values)) for row in found]


@pytest.mark.parametrize(
    ("transaction", "expected"),
    [
        ("repeated", [(1, 20, None, 20, 3)]),
        ("reused", [(1, 30, None, 30, 1), (32, 31, None, 31, 1)]),
        ("reloaded", [(1, 35, None, 35, 2)]),
        ("two devices", [(1, 40, None, 40, 2)]),
        (None, [(1, None, 4, -4, 0), (1, 1, None, 1, 1), (1, 2, None, 2, 1), (1, 3, None, 3, 1)]),
        ("int value", [(1, 50, None, 50, 1)]),
        ("no value", [(1, None, None, 0, 1)]),
        ("refunded", [(1, 1, 0.3, 0.7, 1)]),
        ("late refund", [(1, 70, None, 70, 1), (32, None, 70, -70, 0)]),
    ],
)
def test_repeats_and_refunds(transactions, transaction, expected):
    assert summary(transactions, transaction) == expected


def test_a_transaction_takes_its_details_from_the_purchase(transactions):
    rows = {row["transaction_id"]: row for row in transactions}
    plain, refunded = rows["plain"], rows["refunded"]
    assert (plain["currency"], plain["tax_value"], plain["net_revenue_in_usd"]) == ("EUR", 2, 11)
    assert (refunded["session_id"], refunded["is_purchase"], refunded["refund_event_count"]) == ("buyer1", True, 2)
    assert day_of(refunded["last_refund_timestamp"].date()) == 31
    assert len({row["event_id"] for row in transactions}) == len(transactions)


def test_transaction_options(chain):
    per_user = chain.rows("per_user", Ga4Transactions(per_user=True))
    assert summary(per_user, "two devices") == [(1, 40, None, 40, 1), (2, 41, None, 41, 1)]
    same_day = chain.rows("same_day", Ga4Transactions(window_days=0))
    assert summary(same_day, "repeated") == [(1, 20, None, 20, 2), (31, 22, None, 22, 1)]


def lists(rows, user):
    found = [row for row in rows if row["user_pseudo_id"] == user]
    found.sort(key=lambda row: (row["occurred_at"], row["event_name"], row["item_index"]))
    return [row["item_list_name"].replace("(not set)", "-") for row in found]


@pytest.mark.parametrize(
    ("user", "expected"),
    [
        ("picks", ["Seen", "Seen", "Search", "Search", "Own", "-", "Related", "-", "Related", "-", "-"]),
        ("night", ["Search", "Search", "-"]),
        ("same time", ["Search", "Search"]),
        ("no id", ["Search", "-"]),
        (None, ["Search", "-"]),
    ],
)
def test_items_take_the_list_last_selected_in_their_session(items, user, expected):
    assert lists(items, user) == expected


def test_every_item_is_one_row(items):
    assert len({(row["event_id"], row["item_index"]) for row in items}) == len(items)
    assert len(items) == sum(len(row.get("items", [])) for row in EXPORT)
    assert {(row["price"], row["quantity"]) for row in items} == {(2.5, 2)}


def test_item_options(chain):
    chosen = ["add_to_cart", "begin_checkout"]
    assert lists(chain.rows("chosen", Ga4Items(events=chosen)), "picks") == ["Search", "Own", "-", "Related"]
    plain = chain.rows("plain", Ga4Items(events=chosen, list_attribution=False))
    assert lists(plain, "picks") == ["-", "Own", "-", "Cart"]


@pytest.mark.slow
def test_items_are_the_same_when_the_events_table_attributes_and_enriches_them(module_bq, items):
    module_bq.query(f"CREATE TABLE `{module_bq.id('products')}` AS SELECT 'a' AS item_id, 0.5 AS margin")
    lookup = {"name": "p", "level": "item", "source": module_bq.id("products"), "join_key": "item_id"}
    events = Ga4Events.model_validate(
        {"item_list_attribution": {"lookback_type": "session"}, "enrichments": [{**lookup, "columns": ["margin"]}]}
    )
    rows = Chain(module_bq, events, "attributed").rows("attributed_items", Ga4Items())
    assert {(row["item_id"] == "a", row.pop("margin")) for row in rows} == {(True, 0.5), (False, None)}
    assert unordered(rows) == unordered(items)
