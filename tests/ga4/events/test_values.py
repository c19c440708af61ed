"""Each case is one user in one export, so that a single query answers them all."""

import pytest

from bqtools.ga4.events import Ga4Events
from tests.ga4.events.support import of, rows, sparse
from tests.ga4.export import event, load_shards

DAY = "2026-01-01"
URL = "https://a.com/"


def at(minute, name="page_view", user="u", page=None, params=None, **columns):
    params = {"page_location": page, **(params or {})} if page else params
    return event(f"{DAY} 10:{minute:02}", name, user, params=params, **columns)


def source(name, **more):
    return {"collected_traffic_source": {"manual_source": name, **more}}


def purchase(minute, user, params=None, **ecommerce):
    return at(minute, "purchase", user, params=params, ecommerce=ecommerce)


URLS = {
    "https://a.com/p?utm_source=x&t=YQ==&q=a%20b+c": (
        "a.com",
        "/p",
        "?utm_source=x&t=YQ==&q=a%20b+c",
        [("utm_source", "x"), ("t", "YQ=="), ("q", "a b c")],
    ),
    "https://a.com?x=1": ("a.com", "", "?x=1", [("x", "1")]),
    "https://a.com/#/r?y=2": ("a.com", "/", None, []),
    "HTTPS://me:pw@A.com:8443/P": ("a.com", "/P", None, []),
    "http://[::1]:80/?&a&b=&%C3%A4=100%#z": (
        "[::1]",
        "/",
        "?&a&b=&%C3%A4=100%",
        [("a", None), ("b", ""), ("ä", "100%")],
    ),
    "/cart?": (None, "/cart", None, []),
}
EVENTS = [
    *(at(0, user=url, page=url) for url in URLS),
    at(0, user="no page"),
    at(
        0,
        "purchase",
        "server",
        session=None,
        user_id="X",
        session_traffic_source_last_click={"manual_campaign": {"source": "s"}},
    ),
    at(0, "purchase", "server 2", session=None),
    at(0, "ping", None, user_id="Y"),
    at(0, "ping", None),
    at(0, user="logins"),
    at(1, user="logins", user_id="A"),
    at(2, user="logins", user_id="B"),
    at(0, user="text id", session="77"),
    at(0, user="1.2", session=34, user_id="leak"),
    at(1, user="1.23", session=4),
    at(0, "scroll", "no entrance"),
    at(1, user="no entrance", page=f"{URL}first"),
    at(2, user="no entrance", page=f"{URL}second"),
    at(0, "scroll", "entrance", page=f"{URL}before"),
    at(1, user="entrance", page=f"{URL}in", params={"entrances": 1}),
    at(0, "session_start", "start only", **source("google")),
    at(0, user="start only"),
    at(0, "session_start", "placeholder", **source("google", manual_campaign_name="(cpc)")),
    at(1, user="placeholder", **source("google", manual_campaign_name="sale")),
    at(0, user="late source"),
    at(1, user="late source", **source("paypal")),
    at(0, "a", "tie"),
    at(0, "b", "tie", **source("bing")),
    at(0, "a", "batch", user_id="second", batch_event_index=2),
    at(0, "b", "batch", user_id="first", batch_event_index=1),
    at(0, user="old source", params={"source": "google", "medium": "cpc", "gclid": "g"}),
    at(0, user="only a term", params={"term": "boots"}),
    at(0, user="key twice", params=[("page_location", f"{URL}1"), ("page_location", f"{URL}2"), ("n", 1), ("n", 2)]),
    *[at(0, user="copies")] * 2,
    purchase(0, "repeat", transaction_id="T"),
    purchase(1, "repeat", transaction_id="T"),
    purchase(2, "repeat", transaction_id="(not set)"),
    purchase(3, "repeat", transaction_id="(not set)"),
    purchase(4, "other buyer", transaction_id="T"),
    purchase(0, "money", {"value": 10, "currency": "USD"}, purchase_revenue="NaN", tax_value="NaN"),
    purchase(1, "money", {"value": "2.5", "currency": "EUR"}) | {"event_value_in_usd": 3.0},
    purchase(2, "money", {"value": 1}, purchase_revenue=7.0, purchase_revenue_in_usd=8.0),
    at(3, "add_to_cart", "money", params={"value": 4}, ecommerce={"purchase_revenue": 4.0}),
    at(
        0,
        user="nan",
        event_value_in_usd="NaN",
        user_ltv={"revenue": "Infinity"},
        items=[{"price": "NaN", "quantity": 2}],
    ),
    at(0, user="wrong date") | {"event_date": "20251225"},
]


@pytest.fixture(scope="module")
def found(module_bq):
    load_shards(module_bq, {"20260101": EVENTS})
    return rows(module_bq, DAY, DAY)


def test_every_event_but_the_excluded_is_one_row_with_its_own_id(found):
    ids = {row["event_id"] for row in found} - {None}
    assert len(found) == len(ids) == sum(row["event_name"] != "session_start" for row in EVENTS)
    assert list(found[0]) == [name for name in Ga4Events().columns if name != "row_inserted_timestamp"]


@pytest.mark.parametrize("url", URLS)
def test_a_url_is_split_and_decoded(found, url):
    [page] = of(found, url, "page")
    pairs = [(pair["key"], pair["value"]) for pair in page["query_params"]]
    assert (page["hostname"], page["path"], page["query"], pairs) == URLS[url]


def test_a_page_view_without_a_location_is_kept(found):
    assert of(found, "no page", "page_location", "page.path", "landing_page") == [(None, None, None)]


def test_an_event_without_a_session_keeps_its_own_values(found):
    columns = "session_id", "user_id", "merged_user_id", "session_traffic_source_last_click.manual_campaign.source"
    assert of(found, "server", *columns) == [(None, "X", "X", "s")]
    assert of(found, "server 2", *columns) == [(None, None, "server 2", None)]
    assert set(of(found, None, "user_id", "merged_user_id", "ga_session_id")) == {("Y", "Y", 1), (None, None, 1)}


def test_the_latest_login_covers_the_session_and_each_own_id_is_kept(found):
    assert of(found, "logins", "session_id", "user_id", "event_user_id") == [
        ("logins1", "B", own) for own in (None, "A", "B")
    ]


def test_a_session_id_sent_as_text_counts(found):
    assert of(found, "text id", "session_id", "ga_session_id") == [("text id77", 77)]


def test_sessions_whose_ids_read_alike_stay_apart(found):
    assert of(found, "1.2", "session_id", "user_id") == [("1.234", "leak")]
    assert of(found, "1.23", "session_id", "user_id") == [("1.234", None)]


def test_the_landing_page_is_the_entrance_or_else_the_first_page(found):
    assert of(found, "entrance", "landing_page.path") == ["/in"] * 2
    assert of(found, "no entrance", "landing_page.path") == ["/first"] * 3


def test_the_first_source_of_a_session(found):
    first = "session_first_traffic_source"
    assert of(found, "start only", f"{first}.manual_source") == ["google"]
    assert of(found, "placeholder", f"{first}.manual_campaign_name") == ["sale"]
    assert of(found, "late source", first) == [None, None]
    assert of(found, "tie", f"{first}.manual_source") == ["bing", "bing"]


def test_the_batch_orders_events_of_one_timestamp(found):
    assert of(found, "batch", "user_id") == ["second", "second"]


def test_a_source_in_parameters_fills_the_same_column(found):
    expected = {"manual_source": "google", "manual_medium": "cpc", "gclid": "g"}
    assert sparse(of(found, "old source", "collected_traffic_source")) == [expected]
    assert sparse(of(found, "old source", "session_first_traffic_source")) == [expected]
    assert of(found, "only a term", "collected_traffic_source") == [None]


def test_of_a_repeated_key_the_first_value_counts(found):
    assert of(found, "key twice", "page.path", "event_params.value.int_value") == [("/1", [1, 2])]


def test_a_repeated_purchase_is_flagged(found):
    assert of(found, "repeat", "ecommerce.transaction_id", "is_repeated_purchase") == [
        ("T", False),
        ("T", True),
        (None, False),
        (None, False),
    ]
    assert of(found, "other buyer", "is_repeated_purchase") == [False]


def test_revenue_is_repaired_in_both_currencies(found):
    assert sparse(of(found, "money", "ecommerce")) == [
        {"purchase_revenue": 10, "purchase_revenue_in_usd": 10},
        {"purchase_revenue": 2.5, "purchase_revenue_in_usd": 3},
        {"purchase_revenue": 7, "purchase_revenue_in_usd": 8},
        {},
    ]


def test_no_amount_is_nan_or_infinite(found):
    columns = "event_value_in_usd", "user_ltv.revenue", "items.price", "items.quantity"
    assert of(found, "nan", *columns) == [(None, None, [None], [2])]


def test_a_row_dated_unlike_its_shard_goes_with_the_shard(found):
    assert [str(day) for day in of(found, "wrong date", "event_date")] == [DAY]


@pytest.mark.slow
def test_the_order_of_rows_and_the_kind_of_shard_change_nothing(found, bq):
    load_shards(bq, {"intraday_20260101": EVENTS[::-1]})
    assert rows(bq, absent=["daily"]) == [row | {"export_type": "intraday"} for row in found]
