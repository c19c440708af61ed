"""The default channel rules and the source list, as deployed in the library."""

import pytest

from bqtools.sql import literal

RULES = [
    ("(direct)", "(none)", "(direct)", "Direct"),
    ("(direct)", "(not set)", None, "Direct"),
    (None, None, None, "Direct"),
    ("google", "cpc", "spring Cross-Network", "Cross-network"),
    ("foo", "cpc", "cross-network", "Cross-network"),
    ("amazon.de", "cpc", None, "Paid Shopping"),
    ("google", "cpc", "Shopping feed", "Paid Shopping"),
    ("bing", "ppc", None, "Paid Search"),
    ("facebook", "paid_social", None, "Paid Social"),
    ("youtube", "cpv", None, "Paid Video"),
    *(("foo", medium, None, "Display") for medium in ["display", "banner", "expandable", "interstitial", "cpm"]),
    *(("foo", medium, None, "Paid Other") for medium in ["cpc", "ecpc", "ppc", "retargeting", "paid", "paid-x"]),
    ("etsy.com", "referral", None, "Organic Shopping"),
    ("foo", "referral", "shop now", "Organic Shopping"),
    ("l.instagram.com", "referral", None, "Organic Social"),
    *(
        ("foo", medium, None, "Organic Social")
        for medium in ["social", "social-network", "social-media", "sm", "social network", "social media"]
    ),
    ("m.youtube.com", "referral", None, "Organic Video"),
    ("foo", "my-video-clip", None, "Organic Video"),
    ("duckduckgo.com", "referral", None, "Organic Search"),
    ("foo", "organic", None, "Organic Search"),
    ("chatgpt.com", "ai-assistant", "(ai-assistant)", "AI Assistant"),
    *(("foo", medium, None, "Referral") for medium in ["referral", "app", "link"]),
    *(("foo", medium, None, "Email") for medium in ["email", "e-mail", "e_mail", "e mail"]),
    ("email", None, None, "Email"),
    ("foo", "affiliate", None, "Affiliates"),
    ("foo", "audio", None, "Audio"),
    ("sms", "foo", None, "SMS"),
    ("foo", "sms", None, "SMS"),
    *(("foo", medium, None, "Mobile Push Notifications") for medium in ["web-push", "a_mobile_b", "notifications"]),
    ("firebase", "foo", None, "Mobile Push Notifications"),
    ("foo", "bar", "baz", "Unassigned"),
]
EDGES = [
    ("google", "cpm", None, "Paid Search"),
    ("foo", "referral", "eshop", "Organic Shopping"),
    ("foo", "referral", "workshop", "Referral"),
    ("foo", "referral", "windowshopping", "Organic Shopping"),
    ("foo", "unpaid", None, "Unassigned"),
    ("tiktok", "referral", None, "Organic Social"),
    (" Google ", "CPC", None, "Paid Search"),
    ("direct", "(none)", None, "Unassigned"),
    ("(direct)", "cpc", None, "Paid Other"),
    ("foo", None, None, "Unassigned"),
    ("foo", "emailer", None, "Unassigned"),
    ("foo", "pushy", None, "Unassigned"),
    ("mail.google.com", "referral", None, "Referral"),
]
SOURCES = [
    ("google", "search"),
    ("www.google.co.uk", "search"),
    ("google.com.au", "search"),
    ("it.search.yahoo.com", "search"),
    ("Google Shopping", "shopping"),
    ("shopping.google.com", "shopping"),
    ("t.co", "social"),
    ("youtu.be", "video"),
    ("sites.google.com", None),
    ("google.qwiklabs.com", None),
    ("googlemerchandisestore.com", None),
    ("sport.co", None),
    ("taco", None),
    ("netflix.com", None),
    (None, None),
]


def call(bq, function, cases):
    """The function's result for the arguments of each case, from one query."""
    rows = " UNION ALL ".join(
        f"SELECT {n} AS n, " + ", ".join(f"CAST({literal(v)} AS STRING) AS a{i}" for i, v in enumerate(case[:-1]))
        for n, case in enumerate(cases)
    )
    arguments = ", ".join(f"a{i}" for i in range(len(cases[0]) - 1))
    found = bq.query(f"SELECT {bq.routine(function)}({arguments}) AS result FROM ({rows}) ORDER BY n")
    return [(*case[:-1], row["result"]) for case, row in zip(cases, found, strict=True)]


@pytest.mark.parametrize("cases", [RULES, EDGES], ids=["rules", "edges"])
def test_channel_group(module_bq, cases):
    assert call(module_bq, "ga4_channel_group", cases) == cases


def test_the_cases_reach_every_channel():
    assert len({case[-1] for case in RULES} - {"Unassigned"}) == 19


def test_source_category(module_bq):
    assert call(module_bq, "ga4_source_category", SOURCES) == SOURCES
