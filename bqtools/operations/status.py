"""Each flow's health: what its log and state say, and what `run_flow` would do now."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, field
from datetime import date, datetime, timedelta
from functools import partial
from itertools import dropwhile, pairwise
from typing import Any, Literal

from google.api_core.exceptions import GoogleAPICallError
from google.cloud import bigquery

from bqtools.cloud.client import location_of
from bqtools.cloud.explain import explain
from bqtools.cloud.jobs import job_link
from bqtools.cloud.parallel import side_by_side
from bqtools.cloud.tables import find_table
from bqtools.config.flow import Flow
from bqtools.config.site import Site
from bqtools.errors import BqtoolsError
from bqtools.files.facts import FileFacts, file_facts
from bqtools.operations.remedies import with_remedies
from bqtools.records import (
    DateRecord,
    Finding,
    History,
    LoggedRun,
    built_dates,
    deployment_gap,
    findings_of,
    read_history,
    read_state,
)
from bqtools.sql import ResourceId
from bqtools.text import plural

DayState = Literal[
    "current",
    "pending",
    "missing",
    "older",
    "adopted",
    "held",
    "in_doubt",
    "edited",
    "expired",
    "below_bound",
    "failing",
]
Health = Literal["ok", "stale", "in_doubt", "failing"]

# The state of a date that a finding names. Of two findings, the later one here wins.
_STATE_BY_CODE: dict[str, DayState] = {
    "below_bound": "below_bound",
    "expired": "expired",
    "older": "older",
    "outdated": "older",
    "held": "held",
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
_WAITING = {"pending": "over today's budget", "awaits_upstream": "waiting for a column upstream"}

# How late a scheduled run may finish before its flow counts as stale.
GRACE = timedelta(hours=1)
# Every run chooses some dates for these reasons, so they do not show that a flow is behind.
_PERPETUAL = ("streaming", "additional")
# More than a table can have partitions: a cap on one run must not hide the dates that wait behind it.
_NO_CAP = 100_000
# As in run_flow, a stray date from another decade does not bring the days between into the calendar.
_LONGEST_GAP = timedelta(days=367)


@dataclass
class FlowStatus:
    flow: str
    destination: str
    schedule: str | None
    history: History = field(default_factory=History)
    checked_at: datetime | None = None
    """By BigQuery's clock, as all times here are."""
    source_modified_at: datetime | None = None
    newest_date: date | None = None
    """The newest date that has rows."""
    pending: dict[date, str] = field(default_factory=dict)
    """The dates that `run_flow` would build, and why."""
    calendar: dict[date, DayState] = field(default_factory=dict)
    files: FileFacts | None = None
    failures: list[str] = field(default_factory=list)
    staleness: list[str] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    """All that keeps the table from equalling a full rebuild. An error is also in `failures` or `staleness`."""
    failed_job_url: str | None = None
    """The job of the last failure, in the console. The log leaves out what might quote a row; the job has it."""

    @property
    def health(self) -> Health:
        if self.failures:
            return "failing"
        if any(finding.level == "decision" for finding in self.findings):
            return "in_doubt"
        return "stale" if self.staleness else "ok"

    def as_json(self) -> dict[str, Any]:
        fields = asdict(self)
        history = fields.pop("history")
        by_date = {name: {str(day): value for day, value in fields[name].items()} for name in ("pending", "calendar")}
        return {"flow": self.flow, "health": self.health, **fields, **history, **by_date}


def flow_statuses(site: Site, flows: Iterable[Flow], *, max_age: timedelta | None = None) -> list[FlowStatus]:
    """Reads metadata and logs only. `max_age` is how old the last success may be, in place of the schedule's gap."""
    flows = list(flows)
    by_dataset: dict[str, list[Flow]] = {}
    for flow in flows:
        by_dataset.setdefault(flow.destination.dataset_id, []).append(flow)
        site.client(flow.region)  # Made here, so that the threads share it.
    statuses = side_by_side(partial(_status, site), flows)
    for group in by_dataset.values():
        members = [(flow, status) for flow, status in zip(flows, statuses, strict=True) if flow in group]
        try:
            histories = read_history(site.client(group[0].region), [flow.destination for flow in group])
        except GoogleAPICallError as error:
            histories = {}
            for _, status in members:
                status.failures.append(f"Cannot read the run log: {explain(error)}")
        for flow, status in members:
            status.history = histories.get(status.destination, History())
            if (failure := status.history.last_failure) and failure.job_id:
                status.failed_job_url = job_link(site.id, location_of(flow.region), failure.job_id)
            _judge(flow, status, max_age)
    return statuses


def _status(site: Site, flow: Flow) -> FlowStatus:
    client = site.client(flow.region)
    schedule = flow.schedule.when + (", paused" if flow.schedule.paused else "") if flow.schedule else None
    status = FlowStatus(flow.name, str(flow.destination), schedule)
    try:
        if flow.files and (facts := file_facts(client, flow.destination)):
            status.files = facts
            status.failures += map(str, facts.broken)
        _read_preview(client, flow, status)
        status.findings = with_remedies(site, flow, status.findings)
        if any(finding.code == "edited" for finding in status.findings):
            from bqtools.deploy.inputs.drift import drift  # It loads a SQL parser, which is seldom needed here.

            status.staleness += filter(None, [drift(site, flow)])
    except (GoogleAPICallError, BqtoolsError) as error:
        status.failures.append(deployment_gap(client, flow) or explain(error) or str(error))
    return status


def _read_preview(client: bigquery.Client, flow: Flow, status: FlowStatus) -> None:
    is_undated = _has_undated_range(client, flow)
    mode = {} if is_undated else {"execution_mode": "incremental", "max_dates_per_run": _NO_CAP}
    job = client.query(flow.call(dry_run=True, **mode))
    [preview] = job.result()
    status.checked_at, status.source_modified_at = job.ended, preview["source_modified_at"]
    status.pending = {entry["date"]: entry["reason"] for entry in preview["reasons"]}
    # The preview lifts the flow's cap on dates, and so may be over a budget that no run would be.
    is_capped = "max_dates_per_run" in flow.execution_options
    status.findings = [each for each in findings_of(preview) if not (is_capped and each.code == "over_budget")]
    for finding in status.findings:
        if finding.code in ("source_too_old", "unwatched"):
            status.staleness.append(finding.message)
        elif finding.level == "error":
            status.failures.append(finding.message)
        elif finding.code in _WAITING:
            status.pending |= dict.fromkeys(finding.dates, _WAITING[finding.code])
    records = read_state(client, flow.destination) or _unrecorded(client, flow, job.ended)
    if is_undated:
        status.pending = _outdated(status.pending, records, status.source_modified_at)
    status.newest_date = max((day for day, record in records.items() if record.row_count), default=None)
    status.calendar = _calendar(records, status.findings, status.pending)


def _has_undated_range(client: bigquery.Client, flow: Flow) -> bool:
    """Whether the flow builds a fixed range from a source without dates, which an incremental preview would refuse."""
    if flow.execution_options.get("execution_mode") != "date_range":
        return False
    tables = (find_table(client, id_) for id_ in map(ResourceId.parse, flow.inputs) if not id_.is_sharded)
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


def _unrecorded(client: bigquery.Client, flow: Flow, now: datetime) -> dict[date, DateRecord]:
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


def _is_explained(run: LoggedRun, status: FlowStatus) -> bool:
    """Whether the preview has found, and so tells already, all that made a run fail."""
    found = {"assertion" if each.code == "failing" else each.code for each in status.findings if each.level == "error"}
    is_repeated = any(failure in (run.error or "") for failure in status.failures)
    return found.issuperset(run.error_codes) if found and run.error_codes else is_repeated


def _judge(flow: Flow, status: FlowStatus, max_age: timedelta | None) -> None:
    """A flow on a schedule is stale when a run is overdue; any other, when dates wait for someone to run it."""
    last, success = status.history.last_run, status.history.last_success
    if last and last.status == "failed":
        if not _is_explained(last, status):
            status.failures.append(f"The last run failed: {last.error}")
        elif not status.failures:
            status.failures.append("The last run failed.")
    behind = [day for day, reason in status.pending.items() if reason not in _PERPETUAL]
    if max_age is None and flow.schedule and not flow.schedule.paused:
        max_age = flow.schedule.longest_gap + GRACE
    if max_age is None or success is None:
        if behind or (success is None and status.pending):
            why = "no run has succeeded yet" if success is None else "no schedule will build them"
            status.staleness.append(f"{plural(len(behind or status.pending), 'date')} pending, and {why}.")
        elif any(finding.code == "uncompared" for finding in status.findings):
            status.staleness.append("A lookup may have changed, and no schedule will compare it.")
    elif status.checked_at and status.checked_at - success.finished_at > max_age:
        status.staleness.append(f"No run has succeeded for over {max_age / timedelta(hours=1):.3g} hours.")
