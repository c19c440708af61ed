"""Whether a flow's last run failed, or its next is overdue."""

from datetime import timedelta

from bqtools.config.flow import Flow
from bqtools.operations.status.flow_status import FlowStatus
from bqtools.records import LoggedRun
from bqtools.text import plural

# How late a scheduled run may finish before its flow counts as stale.
GRACE = timedelta(hours=1)
# Every run has work for these reasons, so they do not show that a flow is behind.
_PERPETUAL = ("streaming", "additional")
_SAME_CAUSE = {"failing": "assertion", "assertion_undated": "assertion"}


def judge_runs(flow: Flow, status: FlowStatus, max_age: timedelta | None) -> None:
    """A flow on a schedule is stale when a run is overdue; any other, when work waits for someone to run it."""
    last, success = status.history.last_run, status.history.last_success
    if last and last.status == "failed":
        if not _is_explained(last, status):
            status.failures.append(f"The last run failed: {last.error}")
        elif not status.failures:
            status.failures.append("The last run failed.")
    if max_age is None and flow.schedule and not flow.schedule.paused:
        max_age = flow.schedule.longest_gap + GRACE
    if max_age is None or success is None:
        status.staleness += filter(None, [_unattended_work(status)])
    elif status.checked_at and status.checked_at - success.finished_at > max_age:
        status.staleness.append(f"No run has succeeded for over {max_age / timedelta(hours=1):.3g} hours.")


def _is_explained(run: LoggedRun, status: FlowStatus) -> bool:
    """Whether the preview has found, and so tells already, all that made a run fail."""
    found = {_SAME_CAUSE.get(each.code, each.code) for each in status.findings if each.level == "error"}
    logged = {_SAME_CAUSE.get(code, code) for code in run.error_codes}
    is_repeated = any(failure in (run.error or "") for failure in status.failures)
    return found >= logged if found and logged else is_repeated


def _unattended_work(status: FlowStatus) -> str | None:
    has_run = status.history.last_success is not None

    def is_behind(reason: str) -> bool:
        return not has_run or reason not in _PERPETUAL

    def why(action: str) -> str:
        return f"no schedule will {action}" if has_run else "no run has succeeded yet"

    if dates := sum(map(is_behind, status.pending.values())):
        return f"{plural(dates, 'date')} pending, and {why('build them')}."
    if status.due and is_behind(status.due):
        return f"{'A check' if status.kind == 'view' else 'A refresh'} is due, and {why('make it')}."
    if any(finding.code == "uncompared" for finding in status.findings):
        return "A lookup may have changed, and no schedule will compare it."
    return None
