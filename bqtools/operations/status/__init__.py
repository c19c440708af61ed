"""Each flow's health: what its log and state say, what a run would do now, and how the flows upstream are."""

from collections.abc import Iterable
from datetime import timedelta
from functools import partial

from google.api_core.exceptions import GoogleAPICallError

from bqtools.cloud.client import location_of
from bqtools.cloud.explain import explain
from bqtools.cloud.jobs import job_link
from bqtools.cloud.parallel import side_by_side
from bqtools.config.flow import Flow
from bqtools.config.site import Site
from bqtools.deploy.inputs.drift import drift, has_new_tables
from bqtools.errors import BqtoolsError
from bqtools.files.facts import file_facts
from bqtools.operations.remedies import with_remedies
from bqtools.operations.status.dates import read_dates
from bqtools.operations.status.flow_status import DayState, FlowStatus, Health, Undelivered
from bqtools.operations.status.outputs import undelivered
from bqtools.operations.status.runs import judge_runs
from bqtools.operations.status.undated import read_table, read_view
from bqtools.operations.status.upstream import pass_trouble_down, with_upstream
from bqtools.records import History, by_run_log, deployment_gap, read_history

__all__ = ["DayState", "FlowStatus", "Health", "Undelivered", "flow_statuses"]

_READERS = {"incremental": read_dates, "table": read_table, "view": read_view}


def flow_statuses(site: Site, flows: Iterable[Flow], *, max_age: timedelta | None = None) -> list[FlowStatus]:
    """Reads metadata and logs only, of these flows and all upstream of them.

    `max_age` is how old the last success may be, in place of the schedule's gap.
    """
    selected = {flow.name: flow for flow in flows}
    for region in site.regions:
        site.client(region)  # Made here, so that the threads share it.
    examined, upstream = with_upstream(site, selected.values())
    statuses = {flow.name: _unread(flow) for flow in examined}

    def examine(flow: Flow) -> None:
        _examine(site, flow, statuses[flow.name], max_age, with_outputs=flow.name in selected)

    side_by_side(partial(_read_log, site, statuses), by_run_log(flow for flow in examined if flow.is_run))
    side_by_side(examine, examined)
    pass_trouble_down(statuses, upstream)
    return [statuses[name] for name in selected]


def _unread(flow: Flow) -> FlowStatus:
    schedule = flow.schedule.when + (", paused" if flow.schedule.paused else "") if flow.schedule else None
    return FlowStatus(flow.name, str(flow.destination), schedule if flow.is_run else None, flow.kind)


def _read_log(site: Site, statuses: dict[str, FlowStatus], flows: list[Flow]) -> None:
    region = flows[0].region
    try:
        histories = read_history(site.client(region), [flow.destination for flow in flows])
    except GoogleAPICallError as error:
        for flow in flows:
            statuses[flow.name].history = History(is_known=False)
            statuses[flow.name].failures.append(f"Cannot read the run log: {explain(error)}")
        return
    for status in (statuses[flow.name] for flow in flows):
        status.history = histories.get(status.destination, History())
        if (failure := status.history.last_failure) and failure.job_id:
            status.failed_job_url = job_link(site.id, location_of(region), failure.job_id)


def _examine(site: Site, flow: Flow, status: FlowStatus, max_age: timedelta | None, *, with_outputs: bool) -> None:
    client = site.client(flow.region)
    try:
        if flow.files and (facts := file_facts(client, flow.destination)):
            status.files = facts
            status.failures += map(str, facts.broken)
        _READERS[flow.kind](client, flow, status)
        status.findings = with_remedies(site, flow, status.findings)
        is_edited = any(finding.code == "edited" for finding in status.findings)
        if flow.is_dated and (is_edited or has_new_tables(client, flow)):
            status.staleness += filter(None, [drift(site, flow)])
        if with_outputs:
            status.undelivered = undelivered(site, flow, status.checked_at, max_age)
    except (GoogleAPICallError, BqtoolsError) as error:
        status.failures.append(deployment_gap(client, flow) or explain(error) or str(error))
    if flow.is_run and status.history.is_known:
        judge_runs(flow, status, max_age)
