"""Options that change the rows: parameters, exclusions, stripping, item lists, lookups and steps."""

import pytest
from google.api_core.exceptions import BadRequest

from bqtools.ga4.events import Ga4Events
from tests.ga4.events.support import compiled, of, only, over, rows, sparse
from tests.ga4.export import event, load_shards
from tests.support.zetasql.evaluate import evaluate

HOUR_MS = 3_600_000


def at(minute, name="page_view", user="u", day=2, **columns):
    return event(f"2026-01-0{day} 10:{minute:02}", name, user, **columns)


def item(item_id="B", list_name=None, **more):
    return {"item_id": item_id, "item_list_name": list_name, **more}


def shop(user, *steps, **columns):
    return [at(minute, name, user, items=items, **columns) for minute, (name, *items) in enumerate(steps)]


SECRET = "https://a.com/p?Token=s&a=1&tokens=2&to%6Ben=s#top"
PARAMS = {"price": 9.5, "count": 10, "whole": 3.0, "text": "12", "title": 404, "it's": "x", "entrances": 1, "junk": 1}
YESTERDAY = [
    at(0, "select_item", "next day", day=1, items=[item("B", "Home")]),
    at(30, "select_item", "next day", day=1, items=[item("C", "Sale")]),
]
TODAY = [
    at(0, user="params", params={**PARAMS, "kept": 1}),
    at(
        0,
        user="secret",
        params={"page_location": SECRET, "page_referrer": "https://b.com/?token=s", "link": "/x?token"},
    ),
    at(0, user="agent", params={"agent": "old"}),
    at(1, user="agent", params={"agent": "new"}),
    at(2, user="agent"),
    at(0, "late", "clock", user_id="first", params={"ts": 1767348300000}),
    at(1, "early", "clock", user_id="second", params={"ts": 1767340000000}),
    at(2, "absurd", "clock", params={"ts": 2**62}),
    *[at(0, user="copies")] * 3,
    at(0, user="copies", geo={"city": "Oulu"}),
    at(0, "session_start", "markers"),
    at(0, "scroll", "markers"),
    *shop("lists", ("select_item", item("B", "Home", item_list_index="3")), ("purchase", item("A"), item("B", "Cart"))),
    *shop("refund", ("select_item", item("B", "Home")), ("refund", item())),
    *shop("custom", ("select_item", item("B", "Home")), ("share", item("B"), item("A", "Own"))),
    *shop("own list", ("add_to_cart", item("B", "Home"))),
    *shop("empty donor", ("select_item", item("B", "Home")), ("select_promotion", item()), ("view_item", item())),
    *shop("no id", ("select_item", item("(not set)", "Home")), ("view_item", item("(not set)"))),
    *shop("no session", ("select_item", item("B", "Home")), ("view_item", item()), session=None),
    *shop(None, ("select_item", item("B", "Home")), ("view_item", item()), session=None),
    at(0, "add_to_cart", "one batch", items=[item()]),
    at(0, "select_item", "one batch", items=[item("B", "Home")]),
    at(30, "purchase", "next day", session=2, items=[item("B"), item("C")]),
    at(0, "view_item", "member", user_id="M", items=[item("A", item_category="old"), item("Z", item_category="old")]),
]
LOOKUPS = {
    "members": "SELECT 'M' AS user_id, DATE '2026-01-02' AS event_date, tier, 'APP' AS platform"
    " FROM UNNEST(['silver', 'gold']) AS tier",
    "products": "SELECT 'A' AS item_id, 'member' AS user_pseudo_id, 'Shoes' AS item_category, 0.5 AS margin"
    " FROM UNNEST([1, 2])",
}


@pytest.fixture(scope="module")
def export(module_bq):
    load_shards(module_bq, {"20260101": YESTERDAY, "20260102": TODAY})
    for name, sql in LOOKUPS.items():
        module_bq.query(f"CREATE TABLE `{module_bq.id(name)}` AS {sql}")
    return module_bq


def members(bq, **more):
    return {
        "name": "m",
        "source": bq.id("members"),
        "join_key": ["user_id", "event_date"],
        "columns": ["tier", "platform"],
        **more,
    }


def options(bq):
    return {
        "custom_timestamp_param": "ts",
        "event_params_to_columns": [
            {"name": "price", "type": "float64"},
            {"name": "price", "type": "int", "column_name": "price_int"},
            {"name": "count", "type": "double"},
            {"name": "whole", "type": "int"},
            {"name": "whole", "column_name": "whole_text"},
            {"name": "text", "type": "int64"},
            {"name": "title", "type": "string"},
            {"name": "it's", "column_name": "order"},
            {"name": "entrances", "type": "int"},
            {"name": "link"},
        ],
        "excluded_event_params": ["junk"],
        "excluded_events": ["scroll"],
        "session_params": ["agent", "never"],
        "deduplicate": True,
        "strip_url_params": ["token"],
        "item_list_attribution": {"lookback_type": "SESSION"},
        "enrichments": [
            members(bq, dedupe=True),
            {
                "name": "p",
                "level": "item",
                "source": {"schema": bq.dataset.partition(".")[2], "name": "products"},
                "join_key": ["item_id", "user_pseudo_id"],
                "columns": ["margin", "item_category"],
            },
        ],
    }


@pytest.fixture(scope="module")
def found(export):
    return rows(export, **options(export))


def test_a_promoted_parameter_is_read_from_any_slot_and_leaves_the_array(found):
    columns = "price", "price_int", "count", "whole", "text", "title", "order", "entrances", "event_params.key"
    assert of(found, "params", *columns) == [(9.5, None, 10, 3, 12, "404", "x", 1, ["kept"])]


def test_chosen_parameters_are_stripped_from_every_url(found):
    [row] = of(found, "secret")
    assert row["page_location"] == "https://a.com/p?a=1&tokens=2#top"
    assert row["page"]["query"] == row["landing_page"]["query"] == "?a=1&tokens=2"
    assert (row["event_params"][0]["value"]["string_value"], row["link"]) == ("https://b.com/", "/x")


def test_a_session_parameter_has_its_latest_value_on_every_event(found):
    expected = [{"key": "agent", "value": {"string_value": "new"}}, {"key": "never", "value": {}}]
    assert sparse(of(found, "agent", "session_params")) == [expected] * 3


def test_a_custom_timestamp_gives_the_time_and_the_order(found):
    assert [str(time)[11:] for time in of(found, "clock", "event_datetime")] == ["10:05:00", "07:46:40", "10:02:00"]
    assert of(found, "clock", "user_id") == ["first"] * 3


def test_deduplicate_drops_exact_copies_only(found):
    assert sorted(of(found, "copies", "geo.city"), key=str) == [None, "Oulu"]


def test_excluded_events_replace_the_default_pair(found):
    assert of(found, "markers", "event_name") == ["session_start"]


@pytest.mark.parametrize(
    ("user", "lists"),
    [
        ("lists", ["(not set)", "Home"]),
        ("refund", ["(not set)"]),
        ("custom", [None, "Own"]),
        ("own list", ["Home"]),
        ("empty donor", ["Home"]),
        ("no id", ["(not set)"]),
        ("no session", ["(not set)"]),
        (None, ["(not set)"]),
        ("next day", ["(not set)", "(not set)"]),
    ],
)
def test_item_lists_by_session(found, user, lists):
    assert of(found, user, "items.item_list_name")[-1] == lists


def test_a_list_travels_with_its_index_and_within_one_batch(found):
    assert of(found, "lists", "items.item_id", "items.item_list_index")[-1] == (["A", "B"], [None, "3"])
    assert of(found, "one batch", "items.item_list_name") == [["Home"], ["Home"]]


@pytest.mark.slow
def test_item_lists_by_time_reach_across_sessions_and_dates(export):
    by_time = {"item_list_attribution": {"lookback_type": "TIME", "lookback_time_ms": 24 * HOUR_MS}, "buffer_days": 0}
    found = rows(export, "2026-01-02", "2026-01-02", **by_time, **only("user_pseudo_id", "items"))
    assert of(found, "next day", "items.item_list_name") == [["(not set)", "Sale"]]
    assert of(found, "no session", "items.item_list_name")[-1] == ["Home"]
    assert of(found, None, "items.item_list_name")[-1] == ["(not set)"]
    carried = compiled(export, **by_time).execution_options
    assert (carried["lookback_days"], carried["lookahead_days"]) == (1, 0)


def test_lookups_add_and_overlay_columns_and_never_multiply_events(found):
    columns = "tier", "platform", "items.item_category", "items.margin"
    assert of(found, "member", *columns) == [("gold", "APP", ["Shoes", "old"], [0.5, None])]
    assert of(found, "params", *columns) == [(None, None, [], [])]


def test_a_lookup_with_two_answers_for_a_key_is_refused(export):
    with pytest.raises(BadRequest, match=r'Enrichment m has different rows for the key .*"M".*dedupe: true'):
        rows(export, enrichments=[members(export)], **only("user_id", "tier"))


@pytest.mark.slow
def test_zetasql_gives_the_same_rows(export, found):
    sql = over(compiled(export, **options(export), excluded_columns=["row_inserted_timestamp", "data_is_final"]).sql)
    ours = [{name: value for name, value in row.items() if name != "data_is_final"} for row in found]

    def comparable(found):
        # Which of two events with one key gets which id follows a hash of JSON text, where the engines differ.
        return sorted((row | {"event_id": None} for row in found), key=str), {row["event_id"] for row in found}

    assert comparable(evaluate(export, sql)) == comparable(ours)


@pytest.mark.slow
def test_any_column_but_the_date_can_be_excluded(export):
    everything = [name for name in Ga4Events().columns if name != "event_date"]
    transform = compiled(export, excluded_columns=everything, deduplicate=False)
    export.query(f"CREATE TABLE `{export.id('clean')}` AS {over(transform.sql)}")
    assert [field.name for field in export.client.get_table(export.id("clean")).schema] == ["event_date"]
    assert export.query(over(transform.checks[0].sql)) == []
    assert transform.destination_table_options["clustering_column_list"] == []
    assert "settle_after_days" not in transform.execution_options


@pytest.mark.slow
def test_custom_steps_follow_the_standard_ones(export):
    steps = [
        {"name": "cities", "query": "SELECT session_id, MAX(geo.city) AS city FROM event_data GROUP BY 1 -- a note"},
        {
            "name": "final",
            "select": {"columns": {"[sql]all": "e.event_date, e.user_pseudo_id, city", "login": "s.user_id"}},
            "from": "enhanced_events AS e",
            "joins": [
                {"table": "cities", "on": "USING (session_id)"},
                {"type": "inner", "table": "session_data AS s", "on": "s.session_id = e.session_id"},
            ],
            "where": "e.user_pseudo_id IN ('copies', 'member')",
            "group by": "1, 2, 3, 4",
        },
    ]
    transform = compiled(export, custom_steps=steps)
    found = export.query(over(transform.sql, "2026-01-02"))
    assert (of(found, "copies", "city", "login"), of(found, "member", "city", "login")) == (
        [("Oulu", None)],
        [(None, "M")],
    )
    assert "settle_updates" not in transform.execution_options
