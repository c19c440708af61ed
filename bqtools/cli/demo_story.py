"""The story that `bqtools demo` tells, on a made-up GA4 export."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time, timedelta
from typing import TYPE_CHECKING, Any

from bqtools.cloud.client import Connection
from bqtools.errors import BqtoolsError
from bqtools.ga4.sample import SampleExport
from bqtools.operations.run import RunResult
from bqtools.project import Project

if TYPE_CHECKING:
    from bqtools.local import Engine

PROJECT = {
    "project": "demo",
    "regions": ["us"],
    "flows": {
        "events": {
            "source": "analytics_1234.events_",
            "ga4_events": {"preset": "web", "included_export_types": {"intraday": False}},
            "destination": "ga4.events",
        },
        "sessions": {"source": "ga4.events", "ga4_sessions": {}, "destination": "ga4.sessions"},
    },
}
DAYS = [date(2026, 3, 1) + timedelta(days) for days in range(9)]
_BY_DATE = """
SELECT event_date, COUNT(*) AS events, COUNT(DISTINCT session_id) AS sessions, data_is_final,
  FORMAT_TIMESTAMP('%b %d %H:%M', MAX(row_inserted_timestamp)) AS written
FROM `demo.ga4.events`
GROUP BY event_date, data_is_final
ORDER BY event_date"""
_BY_CHANNEL = """
SELECT last_non_direct_channel_group AS channel, COUNT(*) AS sessions, SUM(purchase_count) AS purchases,
  CAST(COALESCE(SUM(purchase_revenue), 0) AS INT64) AS revenue
FROM `demo.ga4.sessions`
GROUP BY channel
ORDER BY sessions DESC, channel"""


@dataclass(frozen=True)
class Scene:
    story: str
    runs: list[tuple[str, RunResult]] = field(default_factory=list)
    """Each CALL with what it did."""
    rows: list[dict[str, Any]] = field(default_factory=list)


def play(engine: "Engine") -> Iterator[Scene]:
    """Yield each scene as soon as it has happened."""
    engine.meter.prices_jobs = False
    project = Project.from_dict(PROJECT)
    project.connection = Connection(project.id, endpoint=engine.endpoint)
    client = project.client()
    export = SampleExport(client, "demo.analytics_1234", events_per_day=400)
    *past, yesterday, today = DAYS

    def set_clock(day: date, hour: int) -> None:
        engine.set_clock(datetime.combine(day, time(hour), UTC))

    def scene(story: str, flow: str, query: str | None = None) -> Scene:
        flows = project.select([flow])
        results = project.run(flows)
        if errors := [error for result in results for error in result.errors]:
            raise BqtoolsError(f"The demo failed: {errors[0]}")
        runs = [(each.call(), result) for each, result in zip(flows, results, strict=True)]
        return Scene(story, runs, [dict(row) for row in client.query_and_wait(query)] if query else [])

    set_clock(yesterday, 15)
    client.create_dataset(export.dataset)
    for day in past:
        export.write(day)
    changes = project.deploy().changes
    yield Scene(
        f"A web shop's GA4 export has {len(past)} daily shards. "
        f"`bqtools deploy` has created {len(changes)} datasets, routines and tables; from here on it is all SQL."
    )

    set_clock(yesterday, 16)
    story = "The first run builds the table in full, from the day before the first shard, which has no rows."
    yield scene(story, "events", _BY_DATE)

    set_clock(today, 15)
    export.write(yesterday)
    set_clock(today, 16)
    story = (
        f"A day later the shard of {yesterday} arrives. It is built with the date before it, since sessions cross "
        "midnight, and the date that is now over three days old is marked final."
    )
    yield scene(story, "events", _BY_DATE)

    set_clock(today, 17)
    export.write(past[2], late=True)
    set_clock(today, 18)
    story = (
        f"Google rewrites {past[2]} with late events, six days on. A fixed look-back of three days would miss them. "
        "Only that date and its two neighbours are rebuilt."
    )
    yield scene(story, "events", _BY_DATE)

    set_clock(today, 19)
    yield scene("Nothing has changed, so the next run reads only metadata.", "events")
    yield scene("Sessions are a flow over the events table, and follow it in the same way.", "sessions", _BY_CHANNEL)
