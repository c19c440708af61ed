"""The status of a table or a view."""

from google.cloud import bigquery

from bqtools.cloud.tables import find_table
from bqtools.config.flow import Flow
from bqtools.operations.status.flow_status import FlowStatus
from bqtools.operations.status.preview import read_preview
from bqtools.operations.views import view_edit, view_fault
from bqtools.records import refreshed_at


def read_table(client: bigquery.Client, flow: Flow, status: FlowStatus) -> None:
    _read_due(client, flow, status)
    if table := find_table(client, flow.destination):
        status.row_count, status.refreshed_at = table.num_rows, refreshed_at(client, flow.destination)


def read_view(client: bigquery.Client, flow: Flow, status: FlowStatus) -> None:
    view = find_table(client, flow.destination)
    status.staleness += filter(None, [view_edit(client, flow, view)])
    if fault := view_fault(client, flow, view):
        status.failures.append(fault)
    elif flow.is_run:
        _read_due(client, flow, status)


def _read_due(client: bigquery.Client, flow: Flow, status: FlowStatus) -> None:
    status.due = next((entry["reason"] for entry in read_preview(client, flow, status)), None)
    if any(finding.code == "pending" for finding in status.findings):
        status.due = "over today's budget"
    # A dry run repeats the last warnings only while nothing is due, but the rows are there until it is done.
    status.findings += [
        each for each in status.history.standing_warnings if not each.ranges and each not in status.findings
    ]
