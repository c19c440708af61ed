"""What may already stand where a flow's table or view is to go. A deploy never drops or empties it unasked."""

from google.cloud import bigquery

from bqtools.deploy.draft import Draft
from bqtools.deploy.views import has_query
from bqtools.sql import identifier

_OBJECTS = {"TABLE": "table", "VIEW": "view", "MATERIALIZED_VIEW": "materialized view", "EXTERNAL": "external table"}


def check_existing(draft: Draft, table: bigquery.Table) -> None:
    flow, name = draft.flow, draft.destination
    found = _OBJECTS.get(table.table_type, str(table.table_type).lower())
    drop = f"DROP {found.upper()} {identifier(name)}"
    way_out = f"Choose another destination, or if nothing in it is needed, run {drop} and deploy again."
    has_rows = bool(table.num_rows or table.streaming_buffer)
    if table.table_type != ("VIEW" if flow.kind == "view" else "TABLE"):
        wanted = "view" if flow.kind == "view" else "plain table"
        draft.refuse(f"the destination {name} is no {wanted}, and a deploy drops no {found}. {way_out}")
    elif flow.kind == "view":
        if draft.is_taking_over and not has_query(table, flow.view_sql):
            draft.refuse(
                f"the view {name} exists with other SQL, and bqtools did not make it. To take it over with its grants, "
                f"deploy the flow once with the view's own SQL. Or choose another destination, or run {drop}."
            )
    elif flow.is_dated and draft.changes_kind and has_rows:
        keep = "To keep its rows in another destination, `bqtools adopt` it."
        draft.refuse(f"{name} was built as `kind: table`, and a run would take its rows for history. {way_out} {keep}")
    elif flow.kind == "table" and (draft.is_taking_over or draft.changes_kind) and has_rows:
        draft.note(
            f"{name} has rows that no refresh wrote. If the first refresh would lose any of them, it leaves the table "
            f"as it is until `bqtools run {flow.name} --rebuild`."
        )
