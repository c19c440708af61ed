"""`bqtools status`."""

from collections import Counter
from collections.abc import Iterator
from datetime import UTC, date, datetime, timedelta
from itertools import groupby
from typing import TYPE_CHECKING

import click

from bqtools.cli.common import flow_selection, json_option, pass_project, print_json
from bqtools.cli.findings import line_width, paragraph, ranges_by_reason
from bqtools.text import date_ranges, plural, size

if TYPE_CHECKING:
    from bqtools.operations.status import DayState, FlowStatus
    from bqtools.project import Project

# The mark alone tells the states apart; the colour only helps.
MARKS = {
    "current": ("#", "green", "current"),
    "pending": ("+", "yellow", "pending"),
    "missing": (".", None, "without rows"),
    "older": ("o", "cyan", "built before an edit or a changed lookup"),
    "adopted": ("a", "cyan", "adopted"),
    "held": ("h", "blue", "held, as the source is gone"),
    "in_doubt": ("?", "magenta", "waiting for a decision"),
    "edited": ("d", "cyan", "with rows deleted by hand"),
    "expired": ("x", None, "expired"),
    "below_bound": ("_", None, "below the lower bound"),
    "failing": ("!", "red", "failing an assertion"),
}
_HEALTH_COLOURS = {"ok": "green", "stale": "yellow", "in_doubt": "magenta", "failing": "red"}
_MARGIN = " " * 14


@click.command()
@flow_selection
@click.option("--check", is_flag=True, help="Exit with 1 if a flow is failing or stale, or waits for a decision.")
@click.option(
    "--max-age-hours",
    type=click.IntRange(1, 100_000),
    help="Stale means no success for this long. For flows that another scheduler runs.",
)
@click.option(
    "--months", type=click.IntRange(0), default=4, show_default=True, help="How much of the calendar to show."
)
@json_option
@pass_project
def command(
    project: "Project",
    names: tuple[str, ...],
    tags: tuple[str, ...],
    check: bool,
    max_age_hours: int | None,
    months: int,
    as_json: bool,
) -> None:
    """Show each flow's last run, last error, freshness, pending dates and calendar. It writes nothing."""
    max_age = timedelta(hours=max_age_hours) if max_age_hours else None
    statuses = project.status(project.select(names, tags), max_age=max_age)
    if as_json:
        print_json([status.as_json() for status in statuses])
    else:
        click.echo("\n\n".join("\n".join(_lines(status, months)) for status in statuses))
    if check and any(status.health != "ok" for status in statuses):
        raise SystemExit(1)


def _lines(status: "FlowStatus", months: int) -> Iterator[str]:
    health = click.style(status.health.replace("_", " "), fg=_HEALTH_COLOURS[status.health], bold=True)
    yield f"{click.style(status.flow, bold=True)}: {health}"
    remedies = {finding.message: finding.remedies for finding in status.findings}
    for label, text in _facts(status):
        yield paragraph(f"  {label}".ljust(len(_MARGIN)), text, remedies.get(text, ()))
    if months and status.calendar:
        yield from _calendar(status.calendar, months)


def _facts(status: "FlowStatus") -> Iterator[tuple[str, str]]:
    def when(moment: datetime) -> str:
        ago = f" ({_duration(status.checked_at - moment)} ago)" if status.checked_at else ""
        return f"{moment.astimezone(UTC):%Y-%m-%d %H:%M} UTC{ago}"

    last, failure = status.history.last_run, status.history.last_failure
    yield from (("problem", problem) for problem in (*status.failures, *status.staleness))
    others = [each for each in status.findings if each.code != "held" and each.message not in status.staleness]
    for level in ("decision", "warning", "note"):
        yield from ((level, each.message) for each in others if each.level == level)
    yield "table", status.destination + (f", rows up to {status.newest_date}" if status.newest_date else "")
    if status.source_modified_at:
        yield "source", f"changed {when(status.source_modified_at)}"
    if status.files:
        yield "files", status.files.summary()
    yield "schedule", status.schedule or "none"
    if last:
        work = f"{plural(last.date_count, 'date')}, {plural(last.rows_written or 0, 'row')}"
        yield "last run", f"{when(last.finished_at)}: {last.status}, {work}, {size(last.bytes_billed or 0)} billed"
    else:
        yield "last run", "never"
    if failure and failure != last:
        yield "last error", f"{when(failure.finished_at)}: {failure.error}"
    if status.failed_job_url:
        yield "failed job", status.failed_job_url
    yield from (("held", date_ranges(each.dates)) for each in status.findings if each.code == "held")
    yield from (("pending", f"{dates} ({reason})") for reason, dates in ranges_by_reason(status.pending).items())
    if status.checked_at and not status.pending:
        yield "pending", "none"


def _duration(span: timedelta) -> str:
    minutes = max(span // timedelta(minutes=1), 0)
    if minutes < 120:
        return plural(minutes, "minute")
    return plural(minutes // 60, "hour") if span.days < 2 else plural(span.days, "day")


def _calendar(calendar: dict[date, "DayState"], months: int) -> Iterator[str]:
    """A row for each of the last months, and a key that counts all days, shown or not."""

    def mark(state: str) -> str:
        return click.style(MARKS[state][0], fg=MARKS[state][1])

    yield _MARGIN + "1        10        20        30"
    rows = [list(days) for _, days in groupby(calendar, key=lambda day: (day.year, day.month))]
    for days in rows[-months:]:
        yield f"  {days[0]:%Y-%m}     " + " " * (days[0].day - 1) + "".join(mark(calendar[day]) for day in days)
    counts: Counter[str] = Counter(calendar.values())
    yield from _key([f"{mark(state)} {counts[state]:,} {MARKS[state][2]}" for state in MARKS if counts[state]])


def _key(entries: list[str]) -> Iterator[str]:
    line = _MARGIN + entries[0]
    for entry in entries[1:]:
        if len(click.unstyle(f"{line}   {entry}")) > line_width():
            yield line
            line = _MARGIN + entry
        else:
            line += f"   {entry}"
    yield line
