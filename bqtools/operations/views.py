"""Whether a flow's view is there, works, and is as a deploy left it. Nothing here is billed."""

from google.api_core.exceptions import BadRequest, NotFound
from google.cloud import bigquery

from bqtools.cloud.dry_runs import dry_run
from bqtools.cloud.explain import message_of
from bqtools.config.flow import Flow
from bqtools.deploy.views import has_query
from bqtools.sql import identifier

# A view over a table that requires a partition filter is sound: its readers supply the filter.
_NEEDS_FILTER = "Cannot query over table"


def view_fault(client: bigquery.Client, flow: Flow, view: bigquery.Table | None) -> str | None:
    """Why a query of the view would fail. `view` is what stands under its name."""
    if view is None:
        return f"The view {flow.destination} does not exist: run `bqtools deploy`."
    if view.table_type != "VIEW":
        return f"{flow.destination} is not a view: rename or drop it, then run `bqtools deploy`."
    try:
        dry_run(client, f"SELECT * FROM {identifier(flow.destination)}")
    except (BadRequest, NotFound) as error:
        if _NEEDS_FILTER not in message_of(error):
            fix = "Restore what it reads, or correct its SQL and run `bqtools deploy`."
            return f"The view cannot be queried: {message_of(error).rstrip('.')}. {fix}"
    return None


def view_edit(client: bigquery.Client, flow: Flow, view: bigquery.Table | None) -> str | None:
    """A deploy gives the view and its transform the same SQL. So an edit in the project alone is none of the view."""
    if view is None or view.table_type != "VIEW" or has_query(view, flow.view_sql):
        return None
    if flow.transform and has_query(view, client.get_routine(str(flow.transform_id)).body):
        return None
    return "The view was edited outside the project: copy the edit into its SQL file, or undo it with `bqtools deploy`."
