"""The table that `run_flow` keeps equals the transform over all dates, however the shards arrive."""

from datetime import UTC, datetime
from itertools import permutations

import pytest
from google.api_core.exceptions import BadRequest

from bqtools.ga4.events import Ga4Events
from tests.ga4.events.support import of, routines, rows
from tests.ga4.export import event, load_shards


def page(when, user, path, **columns):
    return event(f"2026-01-{when}", user=user, params={"page_location": f"https://a.com/{path}"}, **columns)


def purchase(when):
    return event(f"2026-01-{when}", "purchase", "buyer", ecommerce={"transaction_id": "T"})


# One session crosses a midnight and logs in after it; another outlasts the buffer.
DAYS = {
    1: [page("01 23:50", "night", "in"), page("01 12:00", "long", "one"), purchase("01 09:00")],
    2: [page("02 00:10", "night", "on", user_id="N"), page("02 12:00", "long", "two"), purchase("02 09:00")],
    3: [page("03 12:00", "long", "three", user_id="L")],
    4: [purchase("04 09:00")],
}


def daily(*days):
    return {f"2026010{day}": DAYS[day] for day in days}


@pytest.mark.slow
def test_a_date_depends_on_its_own_window_only(bq):
    load_shards(bq, {**daily(1, 4), "intraday_20260102": DAYS[2], "intraday_20260103": DAYS[3]})
    whole = rows(bq)
    assert rows(bq, "2026-01-01", "2026-01-01") + rows(bq, "2026-01-02", "2026-01-04") == whole
    assert of(whole, "night", "landing_page.path", "user_id") == [("/in", "N")] * 2
    assert of(whole, "long", "landing_page.path", "user_id") == [("/one", None), ("/one", "L"), ("/two", "L")]
    assert of(whole, "buyer", "is_repeated_purchase") == [False, True, False]


class Flow:
    def __init__(self, bq, engine):
        self.bq, self.engine = bq, engine

    def arrive(self, day, shards, gone=()):
        self.engine.set_clock(datetime(2026, 1, day, 12, tzinfo=UTC))
        load_shards(self.bq, shards)
        for suffix in gone:
            self.bq.client.delete_table(self.bq.id(f"events_{suffix}"))

    def deploy(self, **options):
        *transform, check = routines(self.bq, **options)
        self.bq.deploy(transform)
        ids = {"transform": self.bq.id("clean_transform"), "table": self.bq.id("clean")}
        self.bq.query(f"CALL {self.bq.routine('create_destination')}(@transform, @table, NULL)", **ids)
        self.bq.deploy([check])

    def run(self, options=None):
        ids = map(self.bq.id, ("events_", "clean_transform", "clean"))
        return [day.day for day in self.bq.run_flow(*ids, options)["dates"]]

    def table(self):
        query = f"SELECT * EXCEPT (row_inserted_timestamp) FROM `{self.bq.id('clean')}` ORDER BY event_timestamp"
        return self.bq.query(query)


@pytest.mark.slow
def test_incremental_equals_full(bq, engine):
    flow = Flow(bq, engine)
    # A new property: no daily shard yet, and nothing but an excluded event.
    flow.arrive(1, {"intraday_20260101": [event("2026-01-01 08:00", "session_start")]})
    flow.deploy(absent=["daily"])
    assert flow.run() == [31, 1]  # The calendar reaches back by the look-ahead.

    # After a pause, with a gap, and with a day that never gets its daily shard.
    flow.arrive(6, {**daily(4), "intraday_20260102": DAYS[2]})
    assert flow.run() == [31, 1, 2, 3, 4]

    # Long after they were final: day 1's daily shard replaces its intraday one, and days 3 and 4 settle in place.
    flow.arrive(20, daily(1), gone=["intraday_20260101"])
    assert flow.run() == [31, 1, 2, 3, 4]
    assert flow.table() == rows(bq, absent=["daily"])

    flow.arrive(21, daily(3))
    assert flow.run() == [2, 3, 4]
    assert flow.table() == (full := rows(bq, absent=["daily"]))

    flow.arrive(22, {"fresh_20260102": DAYS[1]})
    assert flow.run() == []

    table = bq.client.get_table(bq.id("clean"))
    assert table.time_partitioning.field == "event_date"
    assert table.clustering_fields == ["event_name", "session_id", "page_location", "data_is_final"]
    assert table.labels["bqtools_model"] == "ga4_events"
    assert [field.name for field in table.schema if field.description] == Ga4Events().columns

    # A transform that loses rows fails its assertion, and the table stays as it was.
    bq.query(f"CREATE TABLE `{bq.id('copy')}` AS SELECT * FROM `{bq.id('clean')}`")
    bq.query(f"""
        CREATE OR REPLACE TABLE FUNCTION `{bq.id("clean_transform")}`(start_date DATE, end_date DATE) AS
        SELECT * FROM `{bq.id("copy")}` WHERE event_date BETWEEN start_date AND end_date
          AND user_pseudo_id != 'night'""")
    with pytest.raises(BadRequest, match=r"(EVENT|SESSION)_COUNT_MISMATCH"):
        flow.run({"execution_mode": "date_range", "end_date": "2026-01-01"})
    assert flow.table() == full


def pytest_generate_tests(metafunc):
    if "order" in metafunc.fixturenames:
        orders = permutations(DAYS) if metafunc.config.getoption("long") else [(4, 1, 3, 2)]
        metafunc.parametrize("order", list(orders), ids=str)


@pytest.mark.slow
def test_shards_arrive_in_any_order_under_a_cap_that_steps_over_gaps(bq, engine, order):
    flow = Flow(bq, engine)
    flow.arrive(10, daily(order[0]))
    flow.deploy(daily_quality=False)
    for arrival, day in enumerate(order[1:]):
        flow.run({"max_dates_per_run": 2})
        flow.arrive(11 + arrival, daily(day))
    flow.run()
    assert flow.table() == rows(bq)
