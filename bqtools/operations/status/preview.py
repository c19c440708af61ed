"""A dry run of a flow, taken into its status."""

from collections.abc import Collection
from typing import Any

from google.cloud import bigquery

from bqtools.cloud.jobs import job_and_rows
from bqtools.config.flow import Flow
from bqtools.operations.status.flow_status import FlowStatus
from bqtools.records import findings_of

_STALE = ("source_too_old", "unwatched", "previous_gone")


def read_preview(
    client: bigquery.Client, flow: Flow, status: FlowStatus, *, ignored: Collection[str] = (), **options: Any
) -> list[dict[str, Any]]:
    """Returns its `reasons`. `ignored` are codes of findings."""
    job, [preview] = job_and_rows(client, flow.call(dry_run=True, **options))
    status.checked_at, status.source_modified_at = job.ended, preview["source_modified_at"]
    status.findings = [each for each in findings_of(preview) if each.code not in ignored]
    for finding in status.findings:
        if finding.code in _STALE:
            status.staleness.append(finding.message)
        elif finding.level == "error":
            status.failures.append(finding.message)
    return list(preview["reasons"])
