"""Create a flow's view, and change it in place. An update, unlike a replacement, leaves its grants and labels alone."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from google.cloud import bigquery

from bqtools.cloud.parallel import side_by_side
from bqtools.config.flow import Flow
from bqtools.deploy.live_objects import LiveObjects
from bqtools.deploy.table_options import apply_updates, column_updates, lift_inherited_expiry, updates_for
from bqtools.sql.scan import code_of, without_layout

_STAR = re.compile(r"(?i)(?:\b(?:SELECT|DISTINCT|ALL|STRUCT)|[,.])\s*\*|^\s*FROM\b")


def has_query(table: bigquery.Table, sql: str) -> bool:
    """Whether it is a view with this SQL, comments and white space aside."""
    return bool(table.view_query) and without_layout(table.view_query) == without_layout(sql)


def edited_views(live: LiveObjects, flows: Iterable[Flow]) -> set[str]:
    """The live views that a deploy of these flows gives another query."""
    views = [flow for flow in flows if flow.kind == "view"]
    tables = zip(views, side_by_side(live.visible_table, [flow.destination for flow in views]), strict=True)
    return {
        str(flow.destination)
        for flow, table in tables
        if table and table.view_query and not has_query(table, flow.view_sql)
    }


def passes_columns_on(sql: str) -> bool:
    """Whether it has a `*`, and so can gain and lose columns with no edit."""
    return bool(_STAR.search(code_of(sql)))


def create_view(client: bigquery.Client, flow: Flow, options: Mapping[str, Any]) -> None:
    view = bigquery.Table(str(flow.destination))
    view.view_query = flow.view_sql
    if updates := updates_for(client.create_table(view, exists_ok=True), options, None):
        apply_updates(client, str(flow.destination), updates)
    lift_inherited_expiry(client, str(flow.destination), options)


def update_view(client: bigquery.Client, flow: Flow, options: Mapping[str, Any]) -> None:
    """BigQuery works the columns out anew, and may drop their descriptions."""
    before = client.get_table(str(flow.destination))
    view = bigquery.Table(str(flow.destination))
    view.view_query = flow.view_sql
    after = client.update_table(view, ["view_query"])
    descriptions = {column.name: column.description for column in before.schema if column.description}
    if updates := column_updates(after, descriptions | (options.get("column_descriptions") or {})):
        apply_updates(client, str(flow.destination), updates)
