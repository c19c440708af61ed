"""The daily quality assertion. Each date of one table is spoilt in its own way."""

from datetime import UTC, date, datetime

import pytest

from tests.ga4.events.support import build_table, compiled, over
from tests.ga4.export import event, load_shards

ITEMS = [{"item_id": "a", "item_revenue": 4.0}, {"item_id": "b", "item_revenue": 6.0}]


def usual(day):
    when = f"2026-01-{day:02} 10:00"
    return [
        event(when, "session_start"),
        event(when, "page_view"),
        event(when, "page_view", user="u2"),
        event(when, "purchase", params={"value": 10}, items=ITEMS),
    ]


def bought(day, value=10, items=ITEMS):
    return [*usual(day)[:3], event(f"2026-01-{day:02} 10:00", "purchase", params={"value": value}, items=items)]


TEXT = [event("2026-01-01 11:00", "purchase", user="u3", session="7", params={"value": "2.5"})]
# By shard: the rows from which the table is built, the rows that the check then finds, and what it reports.
CASES = {
    "20260101": (usual(1) + TEXT, usual(1) + TEXT, set()),
    "20260102": ([], usual(2), {"MISSING_DAY"}),
    "20260103": (usual(3), usual(3)[:1], {"EXTRA_DAY"}),
    "20260104": (usual(4), [*usual(4), usual(4)[1]], {"EVENT_COUNT_MISMATCH"}),
    "20260105": (usual(5), [row | {"user_pseudo_id": "u1"} for row in usual(5)], {"SESSION_COUNT_MISMATCH"}),
    "20260106": (usual(6), bought(6, 10.02), {"PURCHASE_REVENUE_MISMATCH"}),
    "20260107": (
        usual(7),
        bought(7, items=ITEMS[:1]),
        {"ITEM_REVENUE_MISMATCH", "ITEM_REVENUE_MISMATCH_BY_ID", "ITEM_COUNT_MISMATCH_BY_ID"},
    ),
    "intraday_20260108": (usual(8), usual(8)[:3], {"NON_FINAL_EXCESS_EVENTS"}),
    "intraday_20260109": (usual(9)[:3], usual(9), {"NON_FINAL_MISSING_EVENTS"}),
    "intraday_20260110": (usual(10), [*usual(10), event("2026-01-10 11:59")], set()),
}


@pytest.mark.slow
def test_each_kind_of_damage_is_reported_for_its_own_date(engine, bq):
    transform = compiled(bq)
    load_shards(bq, {suffix: before for suffix, (before, _, _) in CASES.items()})
    build_table(bq)
    load_shards(bq, {suffix: after for suffix, (before, after, _) in CASES.items() if after != before})
    engine.set_clock(datetime(2026, 1, 10, 12, tzinfo=UTC))

    found = bq.query(over(transform.checks[0].sql))
    reported = {
        suffix: {row["violation"] for row in found if f"{row['event_date']:%Y%m%d}" == suffix[-8:]} for suffix in CASES
    }
    assert reported == {suffix: case[2] for suffix, case in CASES.items()}
    assert {
        "event_date": date(2026, 1, 7),
        "violation": "ITEM_REVENUE_MISMATCH_BY_ID",
        "item_id": "b",
        "table_value": 6,
        "export_value": 0,
    } in found


@pytest.mark.slow
def test_dropped_copies_are_no_violation_but_a_lost_event_is(bq):
    transform = compiled(bq, deduplicate=True, preset="web")
    load_shards(bq, {"20260101": usual(1) * 2, "20260102": usual(2)})
    bq.query(f"CREATE TABLE `{bq.id('clean')}` AS {over(transform.sql)}")
    load_shards(bq, {"20260102": [*usual(2), event("2026-01-02 11:00")]})
    found = bq.query(over(transform.checks[0].sql))
    assert [(row["event_date"].day, row["violation"]) for row in found] == [(2, "EVENT_COUNT_MISMATCH")]
