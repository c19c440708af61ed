"""A made-up GA4 export of a web shop, for the demo, for benchmarks and for trying options out."""

import math
from dataclasses import dataclass
from datetime import date, time
from functools import cache
from typing import NamedTuple

from google.cloud import bigquery

from bqtools.ga4.schema import EXPORT, FIELDS
from bqtools.library.shards import Shard
from bqtools.library.templates import render_template
from bqtools.sql import ResourceId


class Step(NamedTuple):
    name: str
    page: int
    """0 is the landing page, then come a product, the cart and the receipt."""
    items: int = 0


class Source(NamedTuple):
    source: str | None
    medium: str | None
    campaign: str | None
    channel: str
    query: str = ""
    """The query of the landing page."""


# Every visit follows this journey up to one of LAST_STEPS. Only new users take its first step.
JOURNEY = (
    Step("first_visit", 0),
    Step("session_start", 0),
    Step("page_view", 0),
    Step("scroll", 0),
    Step("view_item_list", 0, items=4),
    Step("user_engagement", 0),
    Step("select_item", 0, items=1),
    Step("page_view", 1),
    Step("view_item", 1, items=1),
    Step("scroll", 1),
    Step("add_to_cart", 1, items=1),
    Step("user_engagement", 1),
    Step("page_view", 2),
    Step("login", 2),
    Step("begin_checkout", 2, items=2),
    Step("page_view", 3),
    Step("purchase", 3, items=2),
)
LAST_STEPS = (2, 2, 3, 3, 5, 5, 5, 5, 8, 9, 9, 9, 9, 11, 11, 12, 14, 16, 16)
EVENTS_PER_VISIT = sum(LAST_STEPS) / len(LAST_STEPS) + 0.5
LATE_SHARE = 0.02

_DIRECT = Source(None, None, None, "Direct")
_SEARCH = Source("google", "organic", "(organic)", "Organic Search")
SOURCES = (
    *[_DIRECT] * 4,
    *[_SEARCH] * 4,
    # GA4 records many ad clicks as organic: only the click id tells.
    *[Source("google", "organic", "(organic)", "Paid Search", "?gclid=EAIaIQobChMI")] * 2,
    Source("bing", "cpc", "brand", "Paid Search", "?utm_source=bing&utm_medium=cpc&utm_campaign=brand"),
    Source("facebook", "cpc", "sale", "Paid Social", "?utm_source=facebook&utm_medium=cpc&utm_campaign=sale"),
    Source("newsletter", "email", "new in", "Email", "?utm_source=newsletter&utm_medium=email&utm_campaign=new%20in"),
    Source("instagram.com", "referral", "(referral)", "Organic Social"),
    Source("youtube.com", "referral", "(referral)", "Organic Video"),
    Source("blog.example.org", "referral", "(referral)", "Referral"),
    Source("duckduckgo", "organic", "(organic)", "Organic Search"),
)


@cache
def shard_sql(kind: str) -> str:
    """The SELECT of one shard. `SampleExport.write` binds its parameters."""
    story = {"journey": JOURNEY, "last_steps": LAST_STEPS, "sources": SOURCES}
    return render_template("ga4/sample/shard.sql", kind=kind, columns=EXPORT, export=FIELDS, **story)


@dataclass(frozen=True)
class SampleExport:
    """Writes shards into a dataset. One seed and day give the same events in every kind of shard."""

    client: bigquery.Client
    dataset: str
    """As `project.dataset`."""
    events_per_day: int = 2000
    seed: int = 1
    time_zone: str = "UTC"

    def shard(self, day: date, kind: str = "daily") -> ResourceId:
        return ResourceId.parse(f"{self.dataset}.events_{Shard(kind, day).suffix}")

    def write(self, day: date, kind: str = "daily", until: time | None = None, late: bool = False) -> str:
        """Create or replace a shard. `until` cuts it off at that time of day; `late` adds events that came late."""
        visits = math.ceil(self.events_per_day / EVENTS_PER_VISIT)
        parameters = [
            bigquery.ScalarQueryParameter("day", "DATE", day),
            bigquery.ScalarQueryParameter("until", "TIME", until.isoformat() if until else None),
            bigquery.ScalarQueryParameter("time_zone", "STRING", self.time_zone),
            bigquery.ScalarQueryParameter("seed", "INT64", self.seed),
            bigquery.ScalarQueryParameter("visits", "INT64", visits),
            bigquery.ScalarQueryParameter("late_visits", "INT64", math.ceil(visits * LATE_SHARE) if late else 0),
        ]
        config = bigquery.QueryJobConfig(
            destination=str(self.shard(day, kind)), write_disposition="WRITE_TRUNCATE", query_parameters=parameters
        )
        self.client.query(shard_sql(kind), config).result(max_results=0)
        return str(self.shard(day, kind))

    def drop(self, day: date, kind: str = "daily") -> None:
        self.client.delete_table(str(self.shard(day, kind)), not_found_ok=True)
