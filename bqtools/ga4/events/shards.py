"""Which shards a query reads, as the pieces of ga4/events/shards.sql."""

from collections.abc import Sequence
from dataclasses import dataclass

from bqtools.ga4.events.wildcards import Wildcard
from bqtools.ga4.macros import macros


@dataclass(frozen=True)
class Dates:
    """A range of dates, as the SQL of its two ends."""

    first: str
    last: str


DATES_BUILT = Dates("start_date", "end_date")


@dataclass(frozen=True)
class Shards:
    """Some of the shards under one wildcard."""

    wildcard: str
    suffix: str
    """The SQL of a shard's whole suffix."""
    wanted: str
    """A condition on the suffix."""
    unwanted: str | None = None


@dataclass(frozen=True)
class BetterShards:
    """The shards that hide a date's rows of a lesser kind. None where no lesser kind is read."""

    daily: Shards | None
    fresh: Shards | None


def shards_of(wildcard: Wildcard, dates: Dates, without: Dates | None = None) -> Shards:
    suffix = f"CONCAT('{wildcard.head}', _TABLE_SUFFIX)" if wildcard.head else "_TABLE_SUFFIX"

    def within(span: Dates) -> str:
        filters = (macros().shard_filter(kind, span.first, span.last, suffix) for kind in wildcard.kinds)
        return f"({' OR '.join(filters)})"

    return Shards(wildcard.id, suffix, within(dates), within(without) if without else None)


def better_shards(wildcards: Sequence[Wildcard], dates: Dates) -> BetterShards:
    by_kind = {kind: shards_of(wildcard.only(kind), dates) for wildcard in wildcards for kind in wildcard.kinds}
    return BetterShards(
        daily=by_kind.get("daily") if len(by_kind) > 1 else None,
        fresh=by_kind.get("fresh") if "intraday" in by_kind else None,
    )
