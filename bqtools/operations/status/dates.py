"""The status of a dated flow: its pending dates and its calendar."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import date, datetime, timedelta
from itertools import dropwhile, pairwise
from typing import Any

from google.cloud import bigquery

from bqtools.cloud.tables import find_table
from bqtools.config.flow import Flow
from bqtools.deploy.inputs.carried import with_carried_inputs
from bqtools.operations.status.flow_status import DayState, FlowStatus
from bqtools.operations.status.preview import read_preview
from bqtools.records import DateRecord, Finding, built_dates, read_state
from bqtools.sql import ResourceId
from bqtools.text import date_runs

# The state of a date that a finding names. Of two findings, the later one here wins.
_STATE_BY_CODE: dict[str, DayState] = {
    "below_bound": "below_bound",
    "expired": "expired",
    "older": "older",
    "outdated": "older",
    "out_of_bounds": "older",
    "held": "held",
    "previous_gone": "held",
    "deleted_rows": "edited",
    "gained_rows": "in_doubt",
    "in_doubt": "in_doubt",
    "history_gone": "in_doubt",
    "lookup_shrank": "in_doubt",
    "kept_before": "in_doubt",
    "over_rebuild_budget": "in_doubt",
    "failing": "failing",
}
# The findings whose dates are due, but not for the next run, each with the reason to show.
_WAITING = {
    "pending": "over today's budget",
    "awaits_upstream": "waiting for a column upstream",
    "awaits_previous": "waiting for the days before",
}
# More than a table can have partitions: a cap on one run must not hide the dates that wait behind it.
_NO_CAP = 100_000
# As in run_flow, a stray date from another decade does not bring the days between into the calendar.
_LONGEST_GAP = timedelta(days=367)


def read_dates(client: bigquery.Client, flow: Flow, status: FlowStatus) -> None:
    is_undated = _has_undated_range(client, flow)
    mode: dict[str, Any] = {} if is_undated else {"execution_mode": "incremental", "max_dates_per_run": _NO_CAP}
    # The preview lifts the flow's cap on dates, and so may be over a budget that no run would be.
    ignored = ["over_budget"] if "max_dates_per_run" in flow.execution_options else []
    reasons = read_preview(client, flow, status, ignored=ignored, **mode)
    status.pending = {entry["date"]: entry["reason"] for entry in reasons}
    for finding in status.findings:
        if finding.code in _WAITING:
            status.pending |= dict.fromkeys(finding.dates, _WAITING[finding.code])
    records = read_state(client, flow.destination) or _unrecorded(client, flow, status.checked_at)
    if is_undated:
        status.pending = _outdated(status.pending, records, status.source_modified_at)
    status.newest_date = max((day for day, record in records.items() if record.row_count), default=None)
    status.calendar = _calendar(records, status.findings, status.pending)
    status.findings += _standing_warnings(status)


def _standing_warnings(status: FlowStatus) -> Iterator[Finding]:
    """Those of earlier runs, for the dates that have neither been built again nor left the table since."""
    for warning in status.history.standing_warnings:
        dates = [day for day in warning.dates if status.calendar.get(day, "expired") != "expired"]
        if dates:
            yield replace(warning, ranges=tuple(date_runs(dates)))


def _has_undated_range(client: bigquery.Client, flow: Flow) -> bool:
    """Whether the flow builds a fixed range from a source without dates, which an incremental preview would refuse."""
    if flow.execution_options.get("execution_mode") != "date_range":
        return False
    sources = with_carried_inputs(client, flow).inputs
    tables = (find_table(client, id_) for id_ in map(ResourceId.parse, sources) if not id_.is_sharded)
    return any(table and not table.time_partitioning for table in tables)


def _outdated(dates: Iterable[date], records: dict[date, DateRecord], modified_at: datetime | None) -> dict[date, str]:
    """Every run builds the whole range, so only the dates that are unbuilt, or older than the source, are pending."""
    pending = {}
    for day in dates:
        built_at = records[day].built_at if day in records else None
        if built_at is None:
            pending[day] = "new"
        elif modified_at and modified_at > built_at:
            pending[day] = "changed"
    return pending


def _unrecorded(client: bigquery.Client, flow: Flow, now: datetime | None) -> dict[date, DateRecord]:
    """The dates of a table that has rows but no state, which the next run will adopt."""
    table = find_table(client, flow.destination)
    if table is None or not table.num_rows:
        return {}
    return {day: DateRecord(day, 1, now, now, None) for day in built_dates(client, flow)}


def _calendar(
    records: dict[date, DateRecord], findings: list[Finding], pending: dict[date, str]
) -> dict[date, DayState]:
    named = {finding.code: finding.dates for finding in findings}
    reported = {day: state for code, state in _STATE_BY_CODE.items() for day in named.get(code, ())}

    def state(day: date) -> DayState:
        record = records.get(day)
        if day in reported:
            return reported[day]
        if day in pending:
            return "missing" if pending[day] == "missing" else "pending"
        if record is None or not record.row_count:
            return "missing"
        return "adopted" if record.revision is None else "current"

    # A flow that looks ahead builds the days before its source's first, which seldom have rows.
    known = dropwhile(
        lambda day: day not in pending and state(day) == "missing", sorted({*records, *pending, *reported})
    )
    return {day: state(day) for day in _with_gaps(list(known))}


def _with_gaps(days: list[date]) -> Iterator[date]:
    for day, following in pairwise(days):
        gap = following - day
        yield from (day + timedelta(offset) for offset in range(gap.days if gap <= _LONGEST_GAP else 1))
    yield from days[-1:]
