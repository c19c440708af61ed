"""`bqtools status`."""

import textwrap
from collections import Counter
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import TYPE_CHECKING

import click

from bqtools.cli.calendar import MARGIN, calendar_lines
from bqtools.cli.common import flow_selection, json_option, pass_project, print_json
from bqtools.cli.findings import line_width, paragraph, ranges_by_reason
from bqtools.text import date_ranges, first_few, minute, plural, printable, size

if TYPE_CHECKING:
    from bqtools.operations.status import FlowStatus, Health, Undelivered
    from bqtools.project import Project
    from bqtools.records import Remedy

_HEALTH_COLOURS: "dict[Health, str]" = {"failing": "red", "in_doubt": "magenta", "stale": "yellow", "ok": "green"}
_MOST_IN_FULL = 10
_MOST_WARNINGS = 5
_LONGEST_GIST = 70


@click.command()
@flow_selection
@click.option(
    "--check",
    is_flag=True,
    help="Exit with 1 if a flow, or one upstream of it, is failing or stale or waits for a decision.",
)
@click.option(
    "--max-age-hours",
    type=click.IntRange(1, 100_000),
    help="Stale means no success for this long. For flows that another scheduler runs.",
)
@click.option(
    "--months", type=click.IntRange(0), default=4, show_default=True, help="How much of the calendar to show."
)
@click.option("--details", is_flag=True, help=f"Show every flow in full, also if there are over {_MOST_IN_FULL}.")
@json_option
@pass_project
def command(
    project: "Project",
    names: tuple[str, ...],
    tags: tuple[str, ...],
    check: bool,
    max_age_hours: int | None,
    months: int,
    details: bool,
    as_json: bool,
) -> None:
    """Show each flow's last run, problems, warnings, pending work and undelivered outputs. It writes nothing."""
    max_age = timedelta(hours=max_age_hours) if max_age_hours else None
    statuses = project.status(project.select(names, tags), max_age=max_age)
    if as_json:
        print_json([status.as_json() for status in statuses])
    elif details or len(statuses) <= _MOST_IN_FULL:
        click.echo("\n\n".join(_in_full(status, months) for status in statuses))
    else:
        click.echo("\n\n".join(_overview(statuses, months)))
    if check and any(status.health != "ok" for status in statuses):
        raise SystemExit(1)


def _overview(statuses: list["FlowStatus"], months: int) -> Iterator[str]:
    """A line for each flow, then the worst in full, where they stay on the screen."""
    width = max(len(status.flow) for status in statuses)
    yield "\n".join(f"{status.flow:<{width}}  {_health(status.health, 8)}  {_gist(status)}" for status in statuses)
    troubled = [status for status in statuses if status.own_health != "ok"]
    troubled.sort(key=lambda status: list(_HEALTH_COLOURS).index(status.own_health))
    yield from (_in_full(status, months) for status in troubled[:_MOST_IN_FULL])
    counts = Counter(status.health for status in statuses)
    tally = ", ".join(f"{counts[health]:,} {_health(health)}" for health in _HEALTH_COLOURS if counts[health])
    yield f"{plural(len(statuses), 'flow')}: {tally}. To see one in full, name it."


def _gist(status: "FlowStatus") -> str:
    last = status.history.last_run
    decisions = [each.message for each in status.findings if each.level == "decision"]
    if problems := [*status.failures, *decisions, *status.staleness]:
        return printable(textwrap.shorten(problems[0], _LONGEST_GIST, placeholder="...", break_on_hyphens=False))
    parts = [
        status.pending and f"{plural(len(status.pending), 'date')} pending",
        status.due and f"due ({status.due})",
        status.warnings and plural(len(status.warnings), "warning"),
        status.undelivered and f"{plural(len(status.undelivered), 'output')} undelivered",
        status.upstream and f"upstream: {_upstream(status, most=1)}",
        last and f"last run {minute(last.finished_at)} UTC",
    ]
    return "; ".join(str(part) for part in parts if part) or ("view" if status.kind == "view" else "never run")


def _health(health: "Health", width: int = 0) -> str:
    return click.style(health.replace("_", " ").ljust(width), fg=_HEALTH_COLOURS[health], bold=True)


def _upstream(status: "FlowStatus", most: int) -> str:
    return first_few([f"{name} is {health.replace('_', ' ')}" for name, health in status.upstream.items()], most)


def _in_full(status: "FlowStatus", months: int) -> str:
    warnings = f", with {plural(len(status.warnings), 'warning')}" if status.warnings and status.health == "ok" else ""
    lines = [f"{click.style(status.flow, bold=True)}: {_health(status.health)}{warnings}"]
    for label, text, remedies in _remarks(status):
        lines.append(paragraph(f"  {label}".ljust(len(MARGIN)), printable(text), remedies))
    for label, text in _facts(status):
        lines.append(paragraph(f"  {label}".ljust(len(MARGIN)), printable(text)))
    if months and status.calendar:
        lines += calendar_lines(status.calendar, months, line_width())
    return "\n".join(lines)


def _remarks(status: "FlowStatus") -> Iterator[tuple[str, str, tuple["Remedy", ...]]]:
    from bqtools.records import Remedy

    remedies = {finding.message: finding.remedies for finding in status.findings}
    yield from (("problem", text, remedies.get(text, ())) for text in (*status.failures, *status.staleness))
    if status.upstream:
        yield "upstream", f"{_upstream(status, most=len(status.upstream))}.", ()
    yield from (("decision", each.message, each.remedies) for each in status.findings if each.level == "decision")
    yield from (("warning", each.message, each.remedies) for each in status.warnings[:_MOST_WARNINGS])
    if len(status.warnings) > _MOST_WARNINGS:
        yield "warning", f"And {len(status.warnings) - _MOST_WARNINGS:,} more, which --json lists.", ()
    for lacking in status.undelivered:
        yield "undelivered", _lacking(status, lacking), (Remedy("to send", lacking.command),)
    notes = [each for each in status.findings if each.level == "note" and each.code != "held"]
    yield from (("note", each.message, each.remedies) for each in notes)


def _lacking(status: "FlowStatus", lacking: "Undelivered") -> str:
    since = f", waiting since {_when(status, lacking.since)}" if lacking.since else ""
    overdue = " It is overdue." if lacking.is_overdue else ""
    return f"{lacking.output} lacks {date_ranges(lacking.dates) or 'the last refresh'}{since}.{overdue}"


def _facts(status: "FlowStatus") -> Iterator[tuple[str, str]]:
    yield "view" if status.kind == "view" else "table", ", ".join([status.destination, *_contents(status)])
    if status.source_modified_at:
        label = "source" if status.kind == "incremental" else "inputs"
        yield label, f"changed {_when(status, status.source_modified_at)}"
    if status.files:
        yield "files", status.files.summary()
    if status.kind == "view" and not (status.checked_at or status.history.last_run):
        return  # It has no assertions, so nothing runs.
    yield "schedule", status.schedule or "none"
    yield from _runs(status)
    yield from (("held", date_ranges(each.dates)) for each in status.findings if each.code == "held" and each.ranges)
    yield from (("pending", f"{dates} ({reason})") for reason, dates in ranges_by_reason(status.pending).items())
    if status.due:
        yield "pending", f"{'a check' if status.kind == 'view' else 'a refresh'} ({status.due})"
    elif status.checked_at and not status.pending:
        yield "pending", "none"


def _contents(status: "FlowStatus") -> Iterator[str]:
    if status.newest_date:
        yield f"rows up to {status.newest_date}"
    if status.refreshed_at:
        yield f"{plural(status.row_count or 0, 'row')}, refreshed {_when(status, status.refreshed_at)}"


def _runs(status: "FlowStatus") -> Iterator[tuple[str, str]]:
    last, failure = status.history.last_run, status.history.last_failure
    if last:
        dates, rows = plural(last.date_count, "date"), plural(last.rows_written or 0, "row")
        work = {"incremental": [dates, rows], "table": [rows], "view": []}[status.kind]
        summary = ", ".join([last.status, *work, f"{size(last.bytes_billed or 0)} billed"])
        yield "last run", f"{_when(status, last.finished_at)}: {summary}"
    else:
        yield "last run", "never" if status.history.is_known else "unknown"
    if failure and failure != last:
        yield "last error", f"{_when(status, failure.finished_at)}: {failure.error}"
    if status.failed_job_url:
        yield "failed job", status.failed_job_url


def _when(status: "FlowStatus", moment: datetime) -> str:
    ago = f" ({_duration(status.checked_at - moment)} ago)" if status.checked_at else ""
    return f"{minute(moment)} UTC{ago}"


def _duration(span: timedelta) -> str:
    minutes = max(span // timedelta(minutes=1), 0)
    if minutes < 120:
        return plural(minutes, "minute")
    return plural(minutes // 60, "hour") if span.days < 2 else plural(span.days, "day")
