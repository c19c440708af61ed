"""Run flows now, with the statements that their schedule would run, or ask what a run would do."""

import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, dataclass, field
from datetime import date
from typing import TYPE_CHECKING, Any

from google.api_core.exceptions import GoogleAPICallError
from google.cloud import bigquery

from bqtools.cloud.dry_runs import dry_run as price_query
from bqtools.cloud.explain import explain
from bqtools.cloud.following import JobLost
from bqtools.cloud.jobs import Outcome, Tell, execute
from bqtools.cloud.parallel import side_by_side
from bqtools.config.flow import Flow
from bqtools.config.model import Kind
from bqtools.config.site import Site
from bqtools.deploy.inputs.carried import with_carried_inputs, with_flows
from bqtools.errors import BqtoolsError
from bqtools.operations.remedies import with_remedies
from bqtools.operations.run_options import check_fit, checked_options, options_of
from bqtools.records import (
    Finding,
    deployment_gap,
    findings_of,
    held_dates,
    outdated_library,
    range_bytes,
    read_logged_work,
    read_state,
)
from bqtools.sql import identifier
from bqtools.text import plural

if TYPE_CHECKING:
    from bqtools.files.ingest import IngestReport


@dataclass
class RunResult:
    flow: str
    status: str = "failed"
    """As `run_flow` returns it (`ok`, `idle`, `skipped`, `planned`), or `failed`. It is `unknown` if we lost track of
    the job, which may still be running."""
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
    kind: Kind = "incremental"
    reason: str | None = None
    """Why a table was refreshed or a view checked, or in a dry run would be. These have no dates."""

    @property
    def has_work(self) -> bool:
        return bool(self.reasons or self.reason)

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

    A `full` run does not rebuild a helper that merely came along with its flow: it brings it up to date. A table or
    view takes only the options that suit it, and a view without assertions has nothing to run, and so no result.
    """
    options, flows = checked_options(execution_options), list(flows)
    for region in dict.fromkeys(flow.region for flow in flows):
        if problem := outdated_library(site.client(region), site.library(region)):
            raise BqtoolsError(problem)
    if len(flows) > 1 or isinstance(options.get("allow_history_loss"), list):
        flows = _in_deployed_order(site, flows)
    check_fit(flows, options)
    results: list[RunResult] = []
    # The flows whose rows a real run would change. A view's rows change with those of its inputs.
    unbuilt: set[str] = set()
    for flow in flows:
        awaits_upstream = not unbuilt.isdisjoint(flow.upstream)
        if awaits_upstream and flow.kind == "view":
            unbuilt.add(flow.name)
        if not flow.is_run:
            continue
        result = _run(site, flow, options_of(site, flow, options), on_progress)
        result.awaits_upstream = awaits_upstream
        if result.status == "planned" and result.has_work and flow.kind != "view":
            unbuilt.add(flow.name)
        results.append(result)
        if on_result:
            on_result(result)
    return results


def _in_deployed_order(site: Site, flows: list[Flow]) -> list[Flow]:
    """A deploy may have found that one reads another through a view or a function."""
    deployed = side_by_side(lambda flow: with_carried_inputs(site.client(flow.region), flow), flows)
    return with_flows(site, deployed)[1]


def _run(site: Site, flow: Flow, options: dict[str, Any], on_progress: Tell | None) -> RunResult:
    def tell(line: str) -> None:
        if on_progress:
            on_progress(f"{flow.name}: {line}")

    def progress(job: bigquery.QueryJob) -> str:
        if not flow.is_dated:
            return "refreshing" if flow.kind == "table" else "checking"
        times = [day.recorded_at for day in read_state(client, flow.destination).values()]
        done = [moment for moment in times if moment and job.created and moment >= job.created]
        return f"{plural(len(done), 'date')} done"

    client, dry_run = site.client(flow.region), options.get("dry_run", False)
    result, started = RunResult(flow.name, kind=flow.kind), time.monotonic()
    _ingest(site, flow, result, dry_run)
    try:
        outcome = execute(client, flow.call(**options), tell, progress, repeat=_may_repeat(flow, options))
        _take(result, outcome)
        if outcome.error:
            _explain_failure(client, flow, result, dry_run)
        elif dry_run:
            result.estimated_bytes = _price(client, flow, outcome.rows[0])
        for statement in [] if dry_run else flow.exports():
            exported = execute(client, statement, tell, repeat=True)
            result.bytes_billed += exported.bytes_billed
            result.errors += [f"The export failed: {exported.error}"] if exported.error else []
    except JobLost as error:
        if result.job_id is None:
            result.status, result.job_id = "unknown", error.job_id
        result.errors.append(str(error))
    except GoogleAPICallError as error:
        result.errors.append(deployment_gap(client, flow) or explain(error) or str(error))
    result.findings = with_remedies(site, flow, result.findings)
    result.seconds = round(time.monotonic() - started, 2)
    return result


def _may_repeat(flow: Flow, options: dict[str, Any]) -> bool:
    """An incremental run goes on from the last batch that was finished. Any other would pay for those again."""
    mode = {**flow.execution_options, **options}.get("execution_mode") or "incremental"
    return bool(options.get("dry_run")) or mode == "incremental"


def _price(client: bigquery.Client, flow: Flow, plan: Mapping[str, Any]) -> int:
    if flow.is_dated:
        batches = [batch for batch in plan["batches"] if not batch["is_update"]]
        return range_bytes(client, flow, [(batch["start_date"], batch["end_date"]) for batch in batches])
    if not plan["reasons"]:
        return 0
    if flow.kind == "view":
        return int(plan["source_bytes"])
    return price_query(client, f"SELECT * FROM {identifier(flow.transform_id)}()").total_bytes_processed or 0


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
    _take_reasons(result, {entry["date"]: entry["reason"] for entry in row["reasons"]})
    result.findings = findings_of(row)
    result.warnings += row["warnings"]
    if result.status == "skipped":
        # The lock may be the lease of the job that failed, and then nobody is doing the work.
        result.errors += outcome.earlier_errors
    else:
        result.warnings += [f"The run was repeated. {error}" for error in outcome.earlier_errors]
    result.errors += row["problems"]


def _take_reasons(result: RunResult, reasons: Mapping[date, str]) -> None:
    if result.kind == "incremental":
        result.reasons = dict(reasons)
    else:
        result.reason = next(iter(reasons.values()), None)


def _explain_failure(client: bigquery.Client, flow: Flow, result: RunResult, dry_run: bool) -> None:
    """A script that raises returns no row, but its finished batches stay, and the log has them."""
    if gap := deployment_gap(client, flow):
        result.errors[-1] = gap
    elif not dry_run and result.job_id:
        work = read_logged_work(client, flow.destination, result.job_id)
        _take_reasons(result, work.reasons)
        result.rows_written, result.findings = work.rows_written, work.findings
        result.held_dates = held_dates(work.findings)
        result.warnings += [each.message for each in work.findings if each.is_warning]
