"""The SQL of the `daily_quality` assertion: what it compares, and the pieces of ga4/events/quality.sql."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from bqtools.ga4.events.options import EventsOptions
from bqtools.ga4.events.shards import DATES_BUILT, better_shards, shards_of
from bqtools.ga4.events.wildcards import Wildcard
from bqtools.library.templates import render_template
from bqtools.sql import ResourceId


@dataclass(frozen=True)
class Violation:
    name: str
    figure: Literal["events", "sessions", "revenue", "items", "item_revenue"]
    """What is reported: the step `totals` has it as `table_<figure>` and `export_<figure>`."""
    condition: str
    """SQL over the step `compared`."""
    needs: tuple[str, ...] = ()
    """The columns of the table that it reads."""


def _money_differs(figure: str) -> str:
    """Sums of floats depend on their order, so money may differ by a rounding error."""
    return f"ABS(table_{figure} - export_{figure}) > 0.005 + 1e-9 * ABS(export_{figure})"


_DATE_ON_BOTH_SIDES = "item_id IS NULL AND table_events > 0 AND export_events > 0"
_DAILY_DATE = f"{_DATE_ON_BOTH_SIDES} AND is_daily"
_GROWING_DATE = f"{_DATE_ON_BOTH_SIDES} AND NOT is_daily"
_ITEM = "item_id IS NOT NULL AND is_comparable"
VIOLATIONS = (
    Violation("MISSING_DAY", "events", "item_id IS NULL AND table_events = 0 AND (is_daily OR due_events > 0)"),
    Violation("EXTRA_DAY", "events", "item_id IS NULL AND export_events = 0"),
    Violation("EVENT_COUNT_MISMATCH", "events", f"{_DAILY_DATE} AND table_events != export_events"),
    Violation("NON_FINAL_EXCESS_EVENTS", "events", f"{_GROWING_DATE} AND table_events > export_events"),
    Violation("NON_FINAL_MISSING_EVENTS", "events", f"{_GROWING_DATE} AND table_events < 0.99 * due_events"),
    Violation(
        "SESSION_COUNT_MISMATCH",
        "sessions",
        f"{_DAILY_DATE} AND table_sessions NOT BETWEEN export_sessions AND export_sessions + text_sessions",
        needs=("session_id",),
    ),
    Violation(
        "PURCHASE_REVENUE_MISMATCH",
        "revenue",
        f"{_DAILY_DATE} AND text_revenues = 0 AND {_money_differs('revenue')}",
        needs=("ecommerce",),
    ),
    Violation(
        "ITEM_REVENUE_MISMATCH",
        "item_revenue",
        f"{_DAILY_DATE} AND {_money_differs('item_revenue')}",
        needs=("items",),
    ),
    Violation(
        "ITEM_REVENUE_MISMATCH_BY_ID",
        "item_revenue",
        f"{_ITEM} AND {_money_differs('item_revenue')}",
        needs=("items", "event_name"),
    ),
    Violation(
        "ITEM_COUNT_MISMATCH_BY_ID",
        "items",
        f"{_ITEM} AND table_items != export_items",
        needs=("items", "event_name"),
    ),
)


def quality_sql(options: EventsOptions, wildcards: Sequence[Wildcard], destination: ResourceId) -> str:
    trusted = _trusted_columns(options)
    return render_template(
        "ga4/events/quality.sql",
        options=options,
        destination=destination,
        scanned_shards=[shards_of(wildcard, DATES_BUILT) for wildcard in wildcards],
        better=better_shards(wildcards, DATES_BUILT),
        trusted=trusted,
        event_key=_event_key(options, trusted),
        violations=[violation for violation in VIOLATIONS if trusted.issuperset(violation.needs)],
    )


def _trusted_columns(options: EventsOptions) -> set[str]:
    """The table's columns that still have the export's values."""
    overwritten = set(map(str.lower, options.enriched_columns("row")))
    if {"item_id", "item_revenue"} & set(map(str.lower, options.enriched_columns("item"))):
        overwritten.add("items")
    return set(options.columns) - overwritten


def _event_key(options: EventsOptions, trusted: set[str]) -> str:
    """SQL that is equal for the copies of an event, on both sides. Only `deduplicate` needs it."""
    if not options.deduplicate:
        return "''"
    columns = [name for name in ("event_timestamp", "event_name", "user_pseudo_id") if name in trusted]
    return f"TO_JSON_STRING(STRUCT({', '.join(columns or ['event_date'])}))"
