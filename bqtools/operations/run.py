"""Run flows now, with the statements that their schedule would run, or ask what a run would do."""

import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, dataclass, field
from datetime import date, timedelta
from typing import TYPE_CHECKING, Any

from google.api_core.exceptions import GoogleAPICallError
from google.cloud import bigquery
from pydantic import ValidationError

from bqtools.cloud.explain import explain
from bqtools.cloud.jobs import Outcome, Tell, execute
from bqtools.cloud.parallel import side_by_side
from bqtools.config.flow import Flow
from bqtools.config.site import Site
from bqtools.deploy.inputs.carried import with_carried_inputs, with_flows
from bqtools.errors import BqtoolsError, ConfigError
from bqtools.library.options import ExecutionOptions, of_other_modes
from bqtools.operations.remedies import with_remedies
from bqtools.records import (
    Finding,
    deployment_gap,
    findings_of,
    has_lower_bound,
    held_dates,
    outdated_library,
    range_bytes,
    read_logged_work,
    read_state,
)
from bqtools.text import nearest, plural

if TYPE_CHECKING:
    from bqtools.files.ingest import IngestReport

# A helper table has columns, windows and checks of its own, so only the options that steer a run reach it.
_FOR_HELPERS = {
    "execution_mode",
    *of_other_modes(ExecutionOptions.model_fields, None),
    "dry_run",
    "batch_days",
    "max_source_gb",
    "max_rebuild_gb",
    "allow_history_loss",
    "decision",
    "on_transform_change",
}
_UP_TO_DATE = {"on_transform_change": "rebuild", "max_source_gb": 1e9, "max_rebuild_gb": 1e9}


@dataclass
class RunResult:
    flow: str
    status: str = "failed"
    """As `run_flow` returns it (`ok`, `idle`, `skipped`, `planned`), or `failed`."""
    reasons: dict[date, str] = field(default_factory=dict)
    """The dates that were built, or in a dry run would be, and why."""
    held_dates: list[date] = field(default_factory=list)
    rows_written: int = 0
    bytes_billed: int = 0
    estimated_bytes: int | None = None
    """In a dry run, what BigQuery expects the transform to read."""
    seconds: float = 0
    job_id: str | None = None
    files: "IngestReport | None" = None
    warnings: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    """In a dry run, also what would make the real one fail."""
    findings: list[Finding] = field(default_factory=list)
    """All that `run_flow` reported, with codes, dates and the commands that settle it."""
    awaits_upstream: bool = False
    """In a dry run: a flow upstream has dates to build, and those that they will make due here are not counted."""

    @property
    def dates(self) -> list[date]:
        return sorted(self.reasons)

    def as_json(self) -> dict[str, Any]:
        reasons = [{"date": day, "reason": self.reasons[day]} for day in self.dates]
        fields = {name: value for name, value in vars(self).items() if name != "awaits_upstream"}
        fields["findings"] = [asdict(finding) for finding in self.findings]
        return {**fields, "dates": self.dates, "reasons": reasons, "files": self.files and self.files.as_json()}


def run_flows(
    site: Site,
    flows: Iterable[Flow],
    *,
    on_progress: Tell | None = None,
    on_result: Callable[[RunResult], object] | None = None,
    **execution_options: Any,
) -> list[RunResult]:
    """Run each flow in turn. One that fails has its `errors` filled, and the rest go on, as they do on a schedule.

    A `full` run does not rebuild a helper that merely came along with its flow: it brings it up to date.
    """
    options, flows = checked_options(execution_options), list(flows)
    for region in dict.fromkeys(flow.region for flow in flows):
        if problem := outdated_library(site.client(region), site.library(region)):
            raise BqtoolsError(problem)
    if len(flows) > 1 or isinstance(options.get("allow_history_loss"), list):
        flows = _in_deployed_order(site, flows)
    _check_listed_sources(flows, options)
    results: list[RunResult] = []
    for flow in flows:
        own = _helper_options(site, flow, options) if flow.parent else options
        if isinstance(listed := own.get("allow_history_loss"), list):
            own = {**own, "allow_history_loss": [source for source in listed if source in _watched(flow)] or None}
        result = _run(site, flow, own, on_progress)
        unbuilt = {earlier.flow for earlier in results if earlier.status == "planned" and earlier.dates}
        result.awaits_upstream = not unbuilt.isdisjoint(flow.upstream)
        results.append(result)
        if on_result:
            on_result(result)
    return results


def checked_options(written: Mapping[str, Any]) -> dict[str, Any]:
    """Refuse bad options before anything is ingested, billed or logged as a failed run. Dates imply `date_range`."""
    given = {key: value for key, value in written.items() if value is not None}
    if unknown := given.keys() - ExecutionOptions.model_fields.keys():
        key = min(unknown)
        raise ConfigError(f"There is no execution option `{key}`. {nearest(key, list(ExecutionOptions.model_fields))}")
    if given.keys() & {"start_date", "end_date"}:
        given.setdefault("execution_mode", "date_range")
    try:
        options = ExecutionOptions(**given)
    except ValidationError as error:
        first = error.errors()[0]
        key = str(first["loc"][0])
        raise ConfigError(f"{key} cannot be {given[key]!r}: {first['msg']}.") from None
    for key, mode in of_other_modes(given, options.execution_mode).items():
        raise ConfigError(f"{key} belongs to the mode {mode}, not {options.execution_mode}: leave one out.")
    if options.start_date and options.end_date and options.start_date > options.end_date:
        raise ConfigError(f"start_date {options.start_date} is after end_date {options.end_date}: swap them.")
    return options.given()


def _in_deployed_order(site: Site, flows: list[Flow]) -> list[Flow]:
    """A deploy may have found that one reads another through a view or a function."""
    deployed = side_by_side(lambda flow: with_carried_inputs(site.client(flow.region), flow), flows)
    return with_flows(site, deployed)[1]


def _watched(flow: Flow) -> list[str]:
    return [*flow.inputs, *flow.lookups]


def _check_listed_sources(flows: list[Flow], options: dict[str, Any]) -> None:
    listed, sources = options.get("allow_history_loss"), sorted({source for flow in flows for source in _watched(flow)})
    for source in listed if isinstance(listed, list) else ():
        if source not in sources:
            raise ConfigError(
                f"allow_history_loss lists {source}, which these flows do not read. {nearest(source, sources)}"
            )


def _helper_options(site: Site, flow: Flow, options: dict[str, Any]) -> dict[str, Any]:
    shared = {key: value for key, value in options.items() if key in _FOR_HELPERS}
    # Unless a lower bound holds it back, this gives the same table as `full`, and reads only what has changed.
    may_skip = shared.get("execution_mode") == "full" and flow.came_along
    if may_skip and not has_lower_bound(site.client(flow.region), flow.destination):
        return {**_UP_TO_DATE, **shared, "execution_mode": "incremental"}
    # It covers its owner's window too, or the owner's first and last dates would be built from too little.
    owner = ExecutionOptions(**site.flow(flow.parent or flow.name).execution_options)
    for key, days in (("start_date", -owner.lookback_days), ("end_date", owner.lookahead_days)):
        if key in shared:
            ordinal = date.fromisoformat(shared[key]).toordinal() + days
            shared[key] = date.min + timedelta(days=min(max(ordinal, 1), date.max.toordinal()) - 1)
    return shared


def _run(site: Site, flow: Flow, options: dict[str, Any], on_progress: Tell | None) -> RunResult:
    def tell(line: str) -> None:
        if on_progress:
            on_progress(f"{flow.name}: {line}")

    def progress(job: bigquery.QueryJob) -> str:
        times = [day.recorded_at for day in read_state(client, flow.destination).values()]
        done = [moment for moment in times if moment and job.created and moment >= job.created]
        return f"{plural(len(done), 'date')} done"

    client, dry_run = site.client(flow.region), options.get("dry_run", False)
    result, started = RunResult(flow.name), time.monotonic()
    _ingest(site, flow, result, dry_run)
    try:
        outcome = execute(client, flow.call(**options), tell, progress)
        _take(result, outcome)
        if outcome.error:
            _explain_failure(client, flow, result, dry_run)
        elif dry_run:
            batches = [batch for batch in outcome.rows[0]["batches"] if not batch["is_update"]]
            result.estimated_bytes = range_bytes(client, flow, [(b["start_date"], b["end_date"]) for b in batches])
        for statement in [] if dry_run else flow.exports():
            exported = execute(client, statement, tell)
            result.bytes_billed += exported.bytes_billed
            result.errors += [f"The export failed: {exported.error}"] if exported.error else []
    except GoogleAPICallError as error:
        result.errors.append(deployment_gap(client, flow) or explain(error) or str(error))
    result.findings = with_remedies(site, flow, result.findings)
    result.seconds = round(time.monotonic() - started, 2)
    return result


def _ingest(site: Site, flow: Flow, result: RunResult, dry_run: bool) -> None:
    """What has landed is built even if other files, or the store, fail."""
    if flow.files is None:
        return
    from bqtools.files.ingest import ingest

    try:
        result.files = ingest(site.client(flow.region), flow.files, flow.destination, site.folder, None, dry_run)
    except (BqtoolsError, GoogleAPICallError) as error:
        result.errors.append(explain(error) or str(error))
    else:
        result.errors += map(str, result.files.broken)


def _take(result: RunResult, outcome: Outcome) -> None:
    result.job_id, result.bytes_billed = outcome.job_id, outcome.bytes_billed
    if outcome.error:
        result.errors.append(outcome.error)
        return
    [row] = outcome.rows
    result.status, result.held_dates, result.rows_written = row["status"], row["held_dates"], row["rows_written"] or 0
    result.reasons = {entry["date"]: entry["reason"] for entry in row["reasons"]}
    result.findings = findings_of(row)
    result.warnings += row["warnings"]
    result.errors += row["problems"]


def _explain_failure(client: bigquery.Client, flow: Flow, result: RunResult, dry_run: bool) -> None:
    """A script that raises returns no row, but its finished batches stay, and the log has them."""
    if gap := deployment_gap(client, flow):
        result.errors[-1] = gap
    elif not dry_run and result.job_id:
        work = read_logged_work(client, flow.destination, result.job_id)
        result.reasons, result.rows_written, result.findings = work.reasons, work.rows_written, work.findings
        result.held_dates = held_dates(work.findings)
        result.warnings += [each.message for each in work.findings if each.is_warning]
