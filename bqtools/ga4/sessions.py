"""`ga4_sessions`: one row a session, with its traffic source, last non-direct source and channels."""

import re
from typing import Annotated, Self

from pydantic import Field, StringConstraints, model_validator

from bqtools.ga4.channels import CustomChannel, SourceLists
from bqtools.ga4.upstream import SHARED_DESCRIPTIONS, EventsModel, EventsTable, narrow_copy
from bqtools.library.templates import render_template
from bqtools.transform import FlowContext, Transform

ALWAYS_COUNTED = ["page_view", "screen_view", "purchase"]
DESCRIPTIONS = {
    "session_date": "The session's first day, in the property's time zone.",
    **SHARED_DESCRIPTIONS,
    "session_number": "GA4's count of this device's sessions; 1 is the first.",
    "session_start": "The time of the first event.",
    "session_end": "The time of the last event.",
    "duration_seconds": "From the first event to the last.",
    "is_engaged": "GA4's session_engaged flag. Without it: 10 seconds of engagement, a key event or two views.",
    "engagement_seconds": "The sum of engagement_time_msec, in seconds.",
    "event_count": "The session's rows in the events table.",
    "key_event_count": "The number of key events of all kinds.",
    "landing_page": "The hostname, path and query of the page on which the session began.",
    "exit_page": "The hostname, path and query of the last page viewed.",
    "source": "The source of the session's own traffic; (direct) if it has none.",
    "medium": "The medium of the session's own traffic; (none) if it is direct.",
    "campaign": "The campaign of the session's own traffic.",
    "channel_group": "The channel of source, medium and campaign.",
    "last_non_direct_source": "The session's source or, if it is direct, the device's latest within the window.",
    "last_non_direct_medium": "The medium that goes with last_non_direct_source.",
    "last_non_direct_campaign": "The campaign that goes with last_non_direct_source.",
    "last_non_direct_channel_group": "The channel of the last non-direct source, medium and campaign.",
    "google_channel_group": "Google's own last-click channel. NULL before October 2024 and in most intraday data.",
    "device": "The category, operating system, browser and language at the first event.",
    "geo": "The country, region and city at the first event.",
    "purchase_revenue": "The revenue of the session's purchase events, repeats included, in their own currency.",
    "purchase_revenue_in_usd": "The same revenue in US dollars.",
    "is_continuation": "An earlier row has the same session, which outlasted the days that one row covers.",
}


def count_column(event_name: str) -> str:
    return re.sub(r"\W", "_", event_name).lower() + "_count"


class Ga4Sessions(EventsModel):
    key_events: list[Annotated[str, StringConstraints(min_length=1, max_length=100)]] | None = None
    """Events that add to `key_event_count`, each with a column `<event>_count`. By default `purchase`."""
    attribution_days: Annotated[int, Field(ge=0, le=730)] = 30
    """How many days back a direct session looks for a source."""
    buffer_days: Annotated[int, Field(ge=0, le=30)] = 1
    """How many days after its first a session's row covers."""
    sources: SourceLists = {}
    """More `search`, `social`, `video` or `shopping` sources. They win over the built-in list."""
    custom_channels: list[CustomChannel] = []
    """Channel rules that are tried, in order, before the default ones."""

    @model_validator(mode="after")
    def _count_columns_differ(self) -> Self:
        owners = {"event_count": "all events", "key_event_count": "all key events"}
        for name in [*ALWAYS_COUNTED, *(self.key_events or [])]:
            column = count_column(name)
            if owners.setdefault(column, repr(name)) != repr(name):
                raise ValueError(
                    f"key event {name!r} needs the column {column}, which counts {owners[column]}: leave it out"
                )
        return self

    def compile(self, context: FlowContext) -> Transform:
        events = self.events_table(context)
        events.require("ga4_sessions", ["user_pseudo_id", "ga_session_id"], self.key_events or [])
        params = events.params(
            ga_session_number="int64", session_engaged="int64", engagement_time_msec="int64", ignore_referrer="string"
        )
        days_sql = render_template("ga4/sessions/days.sql", events=events, params=params)
        days = narrow_copy(context, "days", days_sql, "One row for each GA4 session and day.")
        # Placing the oldest session of the attribution window takes two buffers more.
        lookback_days = self.attribution_days + 2 * self.buffer_days
        counts = self._counts(events)
        sql = render_template(
            "ga4/sessions/sessions.sql",
            library=context.library,
            days=days.destination,
            lookback_days=lookback_days,
            counts=counts,
            **dict(self),
        )
        counted = {column: f"The number of {names[0]} events." for column, names in counts.items() if names}
        return Transform(
            sql,
            execution_options={"lookback_days": lookback_days, "lookahead_days": self.buffer_days},
            destination_table_options={
                "partition_expression": "session_date",
                "clustering_column_list": ["last_non_direct_channel_group", "user_pseudo_id"],
                "description": f"One row for each GA4 session in {context.source}. Managed by bqtools.",
                "column_descriptions": counted | DESCRIPTIONS,
            },
            helpers=(days,),
            source=days.destination,
        )

    def _counts(self, events: EventsTable) -> dict[str, list[str] | None]:
        """Each count column with the events that it counts, or None if the events table drops them."""
        key_events = ["purchase"] if self.key_events is None else self.key_events
        counts = {count_column(name): [name] if events.keeps(name) else None for name in ALWAYS_COUNTED}
        return counts | {"key_event_count": key_events} | {count_column(name): [name] for name in self.key_events or []}
