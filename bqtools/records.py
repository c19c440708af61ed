"""Read what is on record about a flow: its routines, its destination's state, and its dataset's run log."""

from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, fields
from datetime import date, datetime, timedelta
from typing import Any, Literal

from google.api_core.exceptions import GoogleAPICallError, NotFound
from google.cloud import bigquery

from bqtools.cloud.dry_runs import dry_run
from bqtools.cloud.jobs import run_repeatable
from bqtools.cloud.parallel import side_by_side
from bqtools.cloud.tables import find_table
from bqtools.config.flow import Flow
from bqtools.errors import BqtoolsError
from bqtools.library.own_tables import STORED_FORMAT, check_format, run_log, state_table
from bqtools.library.ownership import Signature
from bqtools.library.templates import render_template
from bqtools.sql import ResourceId, identifier, literal
from bqtools.text import date_runs

# The findings that only the run that writes a date can make. No later dry run repeats them.
ROW_WARNINGS = ("assertion", "assertion_undated", "nothing_written")


@dataclass(frozen=True)
class DateRecord:
    partition_date: date
    row_count: int | None
    built_at: datetime | None
    """None for a date that is on record but was never built."""
    recorded_at: datetime | None
    revision: str | None
    """Of the transform that built it; None if it was adopted."""
    found_rows: int | None = None
    """The rows that a run last found, if someone has changed their number."""
    follows_changes: bool | None = None
    rebuild_status: str | None = None
    lacking_columns: list[str] | None = None
    """Those that the table has gained since it was built."""

    @property
    def is_rebuilt_unasked(self) -> bool:
        """Whether an edit makes it due, if it is not held."""
        return bool(self.follows_changes) and self.found_rows is None and self.rebuild_status in (None, "admitted")


@dataclass(frozen=True)
class Remedy:
    purpose: str
    command: str
    is_sql: bool = False
    """Whether the command is a statement for BigQuery, and not a line for a shell."""


@dataclass(frozen=True)
class Finding:
    """Something that `run_flow` reports. docs/run-flow.md lists the codes."""

    code: str
    level: Literal["note", "warning", "decision", "error"]
    message: str
    ranges: tuple[tuple[date, date], ...] = ()
    """The first and last date of each range that it concerns."""
    remedies: tuple[Remedy, ...] = ()
    """The ways to settle it. Those with the same purpose belong together."""

    @classmethod
    def of_row(cls, row: Mapping[str, Any]) -> "Finding":
        ranges = tuple((each["start_date"], each["end_date"]) for each in row["ranges"])
        return cls(row["code"], row["level"], row["message"], ranges)

    @property
    def is_warning(self) -> bool:
        """Whether a run lists it among its `warnings`."""
        return self.level in ("warning", "decision")

    @property
    def dates(self) -> list[date]:
        return [first + timedelta(days) for first, last in self.ranges for days in range((last - first).days + 1)]


def held_dates(findings: Iterable[Finding]) -> list[date]:
    held = ("held", "in_doubt", "history_gone", "source_shrank", "lookup_shrank")
    return sorted({day for finding in findings if finding.code in held for day in finding.dates})


@dataclass(frozen=True)
class LoggedWork:
    """What a job did, as far as the log knows."""

    reasons: dict[date, str]
    rows_written: int
    findings: list[Finding]


@dataclass(frozen=True)
class LoggedRun:
    started_at: datetime
    finished_at: datetime
    status: str
    execution_mode: str | None
    date_count: int
    rows_written: int | None
    bytes_billed: int | None
    job_id: str | None
    error: str | None
    """Without whatever might quote a row. The job has all of it."""
    error_codes: list[str]


@dataclass(frozen=True)
class History:
    """A run that was skipped, because another held the lock, is none of these."""

    last_run: LoggedRun | None = None
    last_success: LoggedRun | None = None
    last_failure: LoggedRun | None = None
    standing_warnings: tuple[Finding, ...] = ()
    """About the rows that runs wrote, newest first. Each has only the dates that no later run has built."""
    is_known: bool = True
    """Whether the log could be read."""


def deployment_gap(client: bigquery.Client, flow: Flow) -> str | None:
    """What to do if the library or the flow's transform cannot serve. It explains an error, so it raises none."""
    for routine in (f"{flow.library}.run_flow", str(flow.transform_id)):
        try:
            client.get_routine(routine)
        except NotFound:
            is_ours = flow.transform or routine != str(flow.transform_id)
            return f"{routine} does not exist: {'run `bqtools deploy`' if is_ours else 'create it, or correct its id'}."
        except GoogleAPICallError:
            break
    return outdated_library(client, flow.library)


def outdated_library(client: bigquery.Client, library: str) -> str | None:
    """What to do if the library stores an older format: its `run_flow` follows other rules, and reports less."""
    with suppress(GoogleAPICallError):
        signature = Signature.of(client.get_routine(f"{library}.run_flow").description or "")
        if signature and (signature.stored_format or 1) < STORED_FORMAT:
            return f"The library in {library} is from bqtools {signature.version}: run `bqtools deploy` first."
    return None


def _state_rows(client: bigquery.Client, destination: ResourceId, names: Collection[str]) -> Iterable[bigquery.Row]:
    """Listing rows bills nothing."""
    if (table := find_table(client, state_table(destination))) is None:
        return []
    check_format(table)
    return client.list_rows(table, selected_fields=[field for field in table.schema if field.name in names])


def read_state(client: bigquery.Client, destination: ResourceId) -> dict[date, DateRecord]:
    rows = _state_rows(client, destination, [field.name for field in fields(DateRecord)])
    return {row["partition_date"]: DateRecord(**row) for row in rows if row["partition_date"]}


def has_lower_bound(client: bigquery.Client, destination: ResourceId) -> bool:
    """Whether incremental runs stop short of the source's first date, as after adoption or a first date range."""
    return any(row["lower_bound"] for row in _state_rows(client, destination, ["lower_bound"]))


def refreshed_at(client: bigquery.Client, destination: ResourceId) -> datetime | None:
    """When `refresh_table` last replaced the table."""
    builds = (row.get("whole_build") for row in _state_rows(client, destination, ["format_version", "whole_build"]))
    return next((build["built_at"] for build in builds if build), None)


def built_dates(client: bigquery.Client, flow: Flow) -> list[date]:
    """The dates of the destination that have rows, whatever its state says."""
    call = f"CALL {identifier(f'{flow.library}.get_date_partitions')}({literal(str(flow.destination))}, days)"
    [row] = run_repeatable(client, f"DECLARE days ARRAY<DATE>; {call}; SELECT days")
    return list(row["days"])


def by_run_log(flows: Iterable[Flow]) -> list[list[Flow]]:
    """The flows, grouped by the log that they write."""
    groups: dict[ResourceId, list[Flow]] = {}
    for flow in flows:
        groups.setdefault(run_log(flow.destination), []).append(flow)
    return list(groups.values())


def read_history(client: bigquery.Client, destinations: Iterable[ResourceId]) -> dict[str, History]:
    """By destination id, for destinations that share a dataset: one query."""
    tables = list(destinations)
    variables = {"log": run_log(tables[0]), "tables": list(map(str, tables)), "codes": ROW_WARNINGS}
    try:
        rows = client.query_and_wait(render_template("scripts/last_runs.sql", **variables))
    except NotFound:
        return {}
    return {row["destination_id"]: _history(row) for row in rows}


def _history(row: bigquery.Row) -> History:
    last, success, failure = (
        row[name] and LoggedRun(**row[name]) for name in ("last_run", "last_success", "last_failure")
    )
    warnings = [
        Finding(each["code"], "warning", each["message"], tuple(date_runs(each["dates"] or ())))
        for each in row["standing_warnings"] or ()
    ]
    return History(last, success, failure, tuple(warnings))


def read_logged_work(client: bigquery.Client, destination: ResourceId, job_id: str) -> LoggedWork:
    """Nothing, if the job could not write the log."""
    sql = (
        f"SELECT reasons, rows_written, findings FROM {identifier(run_log(destination))} "
        f"WHERE destination_id = {literal(str(destination))} AND job_id = {literal(job_id)}"
    )
    with suppress(GoogleAPICallError):
        for row in client.query_and_wait(sql):
            reasons = {entry["date"]: entry["reason"] for entry in row["reasons"]}
            return LoggedWork(reasons, row["rows_written"] or 0, findings_of(row))
    return LoggedWork({}, 0, [])


def findings_of(row: Mapping[str, Any] | bigquery.Row) -> list[Finding]:
    """Those of a row of the log, or of the row that `run_flow` returns."""
    if "findings" not in row.keys():  # noqa: SIM118 - `in` looks at a Row's values.
        raise BqtoolsError("The deployed library is older than this bqtools: run `bqtools deploy`.")
    return [Finding.of_row(each) for each in row["findings"]]


def preview(client: bigquery.Client, flow: Flow, **execution_options: Any) -> dict[str, Any]:
    """The row that `run_flow` returns with `dry_run`."""
    return dict(next(iter(run_repeatable(client, flow.call(**{**execution_options, "dry_run": True})))))


def range_bytes(client: bigquery.Client, flow: Flow, ranges: Iterable[tuple[date, date]]) -> int:
    """The bytes that the deployed transform reads when it is called once for each range."""

    def estimate(days: tuple[date, date]) -> int:
        sql = f"SELECT * FROM {identifier(flow.transform_id)}({literal(days[0])}, {literal(days[1])})"
        return dry_run(client, sql).total_bytes_processed or 0

    return sum(side_by_side(estimate, ranges))
