"""Sessions from raw shards. Each case is a user of its own in one export."""

from datetime import UTC, datetime

import pytest

from bqtools.ga4.sessions import Ga4Sessions
from tests.ga4.chain import Chain, at, by_day, day_of
from tests.ga4.export import event, load_shards


def visit(user, day=1, time="12:00", name="page_view", url="/", tags=None, session=None, params=None, **columns):
    """An event whose session id is its day, unless given. `tags` is "source/medium/campaign"."""
    if tags:
        fields = ["manual_source", "manual_medium", "manual_campaign_name"]
        collected = {field: value or None for field, value in zip(fields, tags.split("/"), strict=False)}
        columns["collected_traffic_source"] = collected | columns.get("collected_traffic_source", {})
    params = ({"page_location": f"https://shop.example{url}"} if url else {}) | (params or {})
    return event(at(day, time), name, user, session or day, params, **columns)


DIRECT = "(direct)/(none)/(direct)"
ORGANIC = "google/organic/(organic)"
PAID = "google/cpc/(cpc)"
OLD_EXPORT = {"source": "news", "medium": "email", "campaign": "may"}
# The events of a session, as arguments of `visit`, and the traffic that it should get.
TRAFFIC = {
    "nothing": ([{}], DIRECT),
    "recorded as direct": ([{"tags": DIRECT}], DIRECT),
    "collected struct": ([{"tags": "news/email/may"}], "news/email/may"),
    "event parameters": ([{"params": OLD_EXPORT}], "news/email/may"),
    "url": ([{"url": "/?utm_source=news&utm_medium=email&utm_campaign=big%20sale"}], "news/email/big sale"),
    "recorded tags before the url": ([{"tags": "a/email/b", "url": "/?utm_source=c&utm_medium=d"}], "a/email/b"),
    "url tags before a guess": ([{"tags": ORGANIC, "url": "/?utm_source=c&utm_medium=d"}], "c/d/(not set)"),
    "gclid alone": ([{"url": "/?gclid=x"}], PAID),
    "gclid as organic": ([{"url": "/?a=1&gclid=x", "tags": ORGANIC}], PAID),
    "gclid in the struct": ([{"tags": ORGANIC, "collected_traffic_source": {"gclid": "x"}}], PAID),
    "gclid in a parameter": ([{"params": {"gclid": "x"}}], PAID),
    "gclid as referral": ([{"url": "/?gclid=x", "tags": "googleads.g.doubleclick.net/referral/(referral)"}], PAID),
    "gclid with an organic campaign": ([{"url": "/?gclid=x", "tags": "google/cpc/(organic)"}], PAID),
    "gclid with a campaign tag": ([{"url": "/?gclid=x&utm_campaign=sale", "tags": ORGANIC}], "google/cpc/sale"),
    "gclid with google as its tag": ([{"url": "/?gclid=x&utm_source=google", "tags": ORGANIC}], PAID),
    "gclid with a source tag": ([{"url": "/?gclid=x&utm_source=partner"}], "partner/(not set)/(not set)"),
    "gclid with a tagged referral": (
        [{"url": "/?gclid=x&utm_source=partner", "tags": "partner/referral"}],
        "partner/referral/(referral)",
    ),
    "gclid with recorded tags": ([{"url": "/?gclid=x", "tags": "partner/referral/may"}], "partner/referral/may"),
    "gclid with bing tags": ([{"url": "/?gclid=x", "tags": "bing/cpc/brand"}], "bing/cpc/brand"),
    "gbraid": ([{"url": "/?gbraid=x", "tags": ORGANIC}], PAID),
    "wbraid": ([{"url": "/?wbraid=x"}], PAID),
    "dclid": ([{"url": "/?dclid=x"}], "dbm/cpm/(not set)"),
    "msclkid": ([{"url": "/?gclid=x&msclkid=y", "tags": "bing/organic/(organic)"}], "bing/cpc/(cpc)"),
    "no click id": ([{"url": "/gclid?notgclid=x&q=gclid&gclid=&srsltid=y#&gclid=z", "tags": ORGANIC}], ORGANIC),
    "source only on session_start": ([{"name": "session_start", "tags": ORGANIC}, {"time": "12:01"}], ORGANIC),
    "placeholder on session_start": (
        [{"name": "session_start", "tags": PAID}, {"tags": "google/cpc/sale"}],
        "google/cpc/sale",
    ),
    "placeholder before an untagged event": (
        [{"name": "session_start", "tags": PAID}, {"name": "consent"}, {"time": "12:01", "tags": "google/cpc/sale"}],
        "google/cpc/sale",
    ),
    "first source wins": ([{"time": "12:05", "tags": "b/email/b"}, {"tags": ORGANIC}], ORGANIC),
    "source on a later event": ([{}, {"time": "12:05", "url": "/?gclid=x"}], PAID),
    "one batch": (
        [{"tags": "a/email/a", "batch_event_index": 2}, {"tags": "b/email/b", "batch_event_index": 1}],
        "b/email/b",
    ),
    "unwanted referral": ([{"tags": "pay.example/referral/(referral)", "params": {"ignore_referrer": "true"}}], DIRECT),
}


def last_click(channel):
    return {"session_traffic_source_last_click": {"cross_channel_campaign": {"default_channel_group": channel}}}


def engaged(msec, flag):
    return {"engagement_time_msec": msec, "session_engaged": flag, "ga_session_number": 3}


PHONE = {"category": "mobile", "operating_system": "iOS", "language": "fi", "web_info": {"browser": "Safari"}}
EXPORT = [
    *(visit(user, **arguments) for user, (events, _) in TRAFFIC.items() for arguments in events),
    visit("night", 1, "23:50", url="/in?x=1", tags=ORGANIC, params=engaged(1500, "0"), device=PHONE, platform="WEB",
          geo={"country": "Finland", "region": "Uusimaa", "city": "Espoo"}, stream_id="7",
          **last_click("Cross-network")),
    visit("night", 2, "00:05", session=1, url="/out", params=engaged(2000, 1), user_id="ann", **last_click("Email")),
    visit("night", 2, "00:06", "purchase", "/thanks", session=1,
          ecommerce={"purchase_revenue": 0.1, "purchase_revenue_in_usd": 1.0}),
    visit("night", 2, "00:07", "purchase", None, session=1, params={"value": 0.2}),
    visit("night", 2, "00:10", "sign_up", None, session=1),
    visit("two starts", name="session_start"), visit("two starts", time="12:01", name="session_start"),
    visit("two starts"),
    visit("no page", url=None),
    *(visit("streams", time=f"12:0{n}", stream_id=str(n)) for n in (2, 1, 3)),
    visit("1.2", session=34, user_id="bob"), visit("1.23", session=4),
    event(at(1), user=None), event(at(1), user="no session", session=None),
    visit("flagged", params=engaged(60_000, "0")),
    visit("long", name="screen_view", url=None, params={"engagement_time_msec": 10_000}),
    visit("short", name="screen_view", url=None, params={"engagement_time_msec": 9_999}),
    *[visit("spam", params={"engagement_time_msec": 2**63 - 1})] * 2,
    visit("views"), visit("views", time="12:01"),
    visit("key", name="sign_up"),
    visit("returns", 1, tags=ORGANIC), visit("returns", 1, "15:00", session=9),
    visit("returns", 31), visit("returns", 32),
    visit("changes", 1), visit("changes", 2, tags=ORGANIC),
    visit("changes", 3, tags="news/email/may"), visit("changes", 4),
    visit("pays", 1, "23:59", tags=ORGANIC), visit("pays", 2, "00:01", session=1, tags="pay.example/referral"),
    visit("pays", 3),
    *(visit("endless", day, session=1) for day in (1, 2, 3, 4, 31)),
    visit("kagi", tags="Find.Example/referral"), visit("moved", tags="tiktok/paid"),
    visit("brand", tags="google/cpc/Brand (it's) 1"), visit("not brand", tags="google/email/Brand (it's) 1"),
    visit("assistant", tags="chatgpt.com/referral"),
]  # fmt: skip
MODEL = Ga4Sessions(
    key_events=["purchase", "sign_up"],
    sources={"search": ["find.example"], "video": ["tiktok"]},
    custom_channels=[
        {"name": "Brand's search", "medium": ["ppc", "cpc"], "campaign": "brand (it's)*"},
        {"name": "Assistants", "source": ["chatgpt.com", "*.ai"]},
    ],
)


@pytest.fixture(scope="module")
def sessions(module_bq):
    """The sessions of each user, oldest first."""
    load_shards(module_bq, by_day(EXPORT))
    found = {}
    for row in sorted(Chain(module_bq).rows("sessions", MODEL), key=lambda row: row["session_start"]):
        found.setdefault(row["user_pseudo_id"], []).append(row)
    return found


def traffic(row, prefix=""):
    return "/".join(row[prefix + field] for field in ("source", "medium", "campaign"))


def column(sessions, user, name):
    return [row[name] for row in sessions[user]]


@pytest.mark.parametrize("case", TRAFFIC)
def test_own_traffic(sessions, case):
    assert [traffic(row) for row in sessions[case]] == [TRAFFIC[case][1]]


def test_a_session_over_midnight_is_one_row(sessions):
    [row] = sessions["night"]
    attribution = {"source": "google", "medium": "organic", "campaign": "(organic)", "channel_group": "Organic Search"}
    assert row == {
        "session_date": datetime(2026, 1, 1).date(),
        "session_id": "night1",
        "user_pseudo_id": "night",
        "ga_session_id": 1,
        "user_id": "ann",
        "merged_user_id": "ann",
        "session_number": 3,
        "session_start": datetime(2026, 1, 1, 23, 50, tzinfo=UTC),
        "session_end": datetime(2026, 1, 2, 0, 10, tzinfo=UTC),
        "duration_seconds": 1200,
        "is_engaged": True,
        "engagement_seconds": 3.5,
        "event_count": 5,
        "page_view_count": 2,
        "screen_view_count": 0,
        "purchase_count": 2,
        "key_event_count": 3,
        "sign_up_count": 1,
        "landing_page": {"hostname": "shop.example", "path": "/in", "query": "?x=1"},
        "exit_page": {"hostname": "shop.example", "path": "/out", "query": None},
        **attribution,
        **{f"last_non_direct_{name}": value for name, value in attribution.items()},
        "google_channel_group": "Cross-network",
        "device": {"category": "mobile", "operating_system": "iOS", "browser": "Safari", "language": "fi"},
        "geo": {"country": "Finland", "region": "Uusimaa", "city": "Espoo"},
        "platform": "WEB",
        "stream_id": "7",
        "purchase_revenue": 0.3,
        "purchase_revenue_in_usd": 1.0,
        "is_continuation": False,
        "data_is_final": True,
    }


def test_sessions_do_not_come_from_session_start(sessions):
    assert len(sessions["two starts"]) == len(sessions["nothing"]) == 1


def test_a_session_without_a_page_is_kept(sessions):
    [row] = sessions["no page"]
    assert (row["page_view_count"], row["landing_page"], row["exit_page"]) == (1, None, None)


def test_a_session_in_three_streams_is_one_row(sessions):
    assert column(sessions, "streams", "stream_id") == ["1"]


def test_equal_session_ids_of_different_users_stay_apart(sessions):
    assert column(sessions, "1.2", "session_id") == column(sessions, "1.23", "session_id")
    assert column(sessions, "1.2", "merged_user_id") + column(sessions, "1.23", "merged_user_id") == ["bob", "1.23"]


def test_events_without_a_session_make_none(sessions):
    assert not {None, "no session"} & sessions.keys()


@pytest.mark.parametrize(
    ("user", "expected"),
    [("flagged", False), ("long", True), ("short", False), ("views", True), ("key", True), ("spam", True)],
)
def test_engagement_follows_the_flag_or_else_the_default_rule(sessions, user, expected):
    assert column(sessions, user, "is_engaged") == [expected]


def test_a_user_with_only_direct_visits_is_direct(sessions):
    [row] = sessions["nothing"]
    assert (traffic(row, "last_non_direct_"), row["last_non_direct_channel_group"]) == (DIRECT, "Direct")


def test_a_direct_visit_inherits_a_source_for_thirty_days(sessions):
    assert column(sessions, "returns", "channel_group") == ["Organic Search", "Direct", "Direct", "Direct"]
    assert column(sessions, "returns", "last_non_direct_channel_group") == [*["Organic Search"] * 3, "Direct"]


def test_the_latest_earlier_source_is_inherited(sessions):
    assert column(sessions, "changes", "last_non_direct_source") == ["(direct)", "google", "news", "news"]


def test_a_source_after_midnight_does_not_replace_the_sessions_own(sessions):
    assert column(sessions, "pays", "last_non_direct_source") == ["google", "google"]


def test_a_session_that_outlasts_the_buffer_continues_in_more_rows(sessions):
    rows = [(day_of(row["session_date"]), row["event_count"], row["is_continuation"]) for row in sessions["endless"]]
    assert rows == [(1, 2, False), (3, 1, True), (4, 1, True), (31, 1, True)]


@pytest.mark.parametrize(
    ("user", "channel"),
    [
        ("kagi", "Organic Search"),
        ("moved", "Paid Video"),
        ("brand", "Brand's search"),
        ("not brand", "Organic Search"),
        ("assistant", "Assistants"),
        ("gclid as organic", "Paid Search"),
        ("dclid", "Display"),
    ],
)
def test_own_sources_and_channels_go_first(sessions, user, channel):
    [row] = sessions[user]
    assert row["channel_group"] == row["last_non_direct_channel_group"] == channel
