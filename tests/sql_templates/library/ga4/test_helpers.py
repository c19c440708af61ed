"""The helpers for users' own SQL, as library functions and as macros."""

from datetime import date, datetime

import pytest

from bqtools.library.templates import environment
from tests.ga4.export import event, load_shards

URL = "https://A.com/p?q=a%20b&Token=s#top"
PARAMS = {"page_location": URL, "value": 10, "n": "7", "ts": 1767261600500}
PAGE = {
    "hostname": "a.com",
    "path": "/p",
    "query": "?q=a%20b&Token=s",
    "query_params": [{"key": "q", "value": "a b"}, {"key": "Token", "value": "s"}],
}
# A function's call, the same as a macro, and what both give.
CASES = [
    ("ga4_param_string(event_params, 'value')", "event_param('value')", "10"),
    ("ga4_param_int(event_params, 'n')", "event_param('n', 'int')", 7),
    ("ga4_param_float(event_params, 'value')", "event_param('value', 'double')", 10.0),
    ("ga4_param_string(session_params, 'none')", "session_param('none')", None),
    ("ga4_session_id(user_pseudo_id, event_params)", "session_id()", "u11"),
    ("ga4_event_date(event_date)", "event_date()", date(2026, 1, 1)),
    ("ga4_event_timestamp(event_timestamp, event_params, 'ts')", "event_timestamp_micros('ts')", 1767261600500000),
    ("ga4_event_datetime(event_timestamp, 'Asia/Tokyo')", "event_datetime('Asia/Tokyo')", datetime(2026, 1, 1, 19)),
    (
        "ga4_fix_ecommerce(ecommerce, event_name, event_params, event_value_in_usd).purchase_revenue",
        "fix_ecommerce() ~ '.purchase_revenue'",
        10.0,
    ),
    ("ga4_is_final(DATE '2026-01-01', 3, 'UTC')", "is_final_data('DAY_THRESHOLD', 3)", True),
    ("ga4_export_type(suffix) = 'daily'", "is_final_data('EXPORT_TYPE', kind=ga4.export_type('suffix'))", True),
    ("ga4_page(url)", "page_details()", PAGE),
    ("url_hostname(url)", "url_hostname('url')", PAGE["hostname"]),
    ("url_path(url)", "url_path('url')", PAGE["path"]),
    ("url_query(url)", "url_query('url')", PAGE["query"]),
    ("url_query_params(url)", "url_query_params('url')", PAGE["query_params"]),
    ("url_decode('a%20b')", "url_param('url', 'q')", "a b"),
    ("url_strip_params(url, ['TOKEN'])", "strip_url_params('url', ['TOKEN'])", "https://A.com/p?q=a%20b#top"),
]


def rendered(text):
    return environment().from_string('{% import "ga4/macros.sql" as ga4 %}' + text).render()


@pytest.fixture(scope="module")
def bq(module_bq):
    later = [event("2026-01-02 10:00", user_id="A"), event("2026-01-02 11:00", user_id="B"), event("2026-01-02 12:00")]
    load_shards(
        module_bq, {"20260101": [event("2026-01-01 10:00", "purchase", params=PARAMS)], "intraday_20260102": later}
    )
    return module_bq


def test_functions_and_macros_agree(bq):
    calls = [f"`{bq.library}.{call.replace('(', '`(', 1)} AS f{i}" for i, (call, _, _) in enumerate(CASES)]
    macros = [f"{{{{ ga4.{macro} }}}} AS m{i}" for i, (_, macro, _) in enumerate(CASES)]
    [row] = bq.query(
        rendered(f"""
        SELECT {", ".join(calls + macros)}
        FROM (
          SELECT *, event_params AS session_params, _TABLE_SUFFIX AS suffix, '{URL}' AS url FROM `{bq.id("events_*")}`
          WHERE {{{{ ga4.shard_filter("daily", "DATE '2026-01-01'", "DATE '2026-01-02'") }}}}
        )""")
    )
    assert list(row.values()) == [expected for _, _, expected in CASES] * 2


def test_aggregates_skip_nulls(bq):
    values = ", ".join(
        f"{{{{ ga4.aggregate_value('user_id', '{how}') }}}} AS `{how}_id`" for how in ("first", "last", "min", "max")
    )
    [row] = bq.query(rendered(f"SELECT {values} FROM `{bq.id('events_*')}`"))
    assert list(row.values()) == ["A", "B", "A", "B"]
