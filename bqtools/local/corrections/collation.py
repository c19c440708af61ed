"""The collations of datasets, tables and columns: who inherits which, and what cannot be clustered on."""

from typing import Any

from local_bigquery.catalog import metadata, options, tables
from local_bigquery.engine import database
from local_bigquery.errors import BigQueryError
from local_bigquery.models import Dataset
from local_bigquery.sql.rules import NODE_RULES
from sqlglot import exp

from bqtools.local import catalog, plans
from bqtools.local.patching import wrap
from bqtools.local.scope import Scope
from bqtools.local.types import Node


def _options(original: Any, node: Node, mapping: dict[str, Any], evaluate: Any) -> dict[str, Any]:
    found: dict[str, Any] = original(node, mapping, evaluate)
    if node and mapping is not options.COLUMN_OPTIONS and (clause := node.find(exp.CollateProperty)):
        found["defaultCollation"] = clause.name
    return found


def _defaults(original: Any, project: str, dataset: str, name: str) -> Any:
    table, parent = original(project, dataset, name), metadata.load(Dataset, project, dataset)
    return table.replace(defaultCollation=parent.defaultCollation) if parent and parent.defaultCollation else table


def _settled(fields: list[Any], default: str) -> list[Any]:
    """Give the default to every string that has no collation yet, so that a later default leaves it alone."""
    settled = []
    for field in fields:
        if field.fields:
            field = field.replace(fields=_settled(field.fields, default))
        elif field.type == "STRING" and field.collation is None:
            field = field.replace(collation=default)
        settled.append(field)
    return settled


def _record(original: Any, project: str, dataset: str, name: str, table: Any) -> None:
    reference = (project, dataset, name)
    old = catalog.table(reference)
    is_new = old is None or old.creationTime != table.creationTime
    default = (table if is_new else old).defaultCollation
    if catalog.is_view(table):
        table = table.without("defaultCollation")
    elif default or table.defaultCollation:
        catalog.MEASURED.pop(reference, None)
        fields = tables._overlay(tables.columns(*reference), tables.fields(table)) if catalog.columns(reference) else []
        table = table.replace(schema={"fields": _settled(fields, default or "")})

    clustered = {column.lower() for column in (table.clustering and table.clustering.fields) or []}
    for field in tables.fields(table) if clustered else []:
        if field.collation and field.name.lower() in clustered:
            if is_new:
                database.execute(f"DROP TABLE {tables.name(*reference)}")
                tables.forget(*reference)
                catalog.MEASURED.pop(reference, None)
            message = f"CLUSTER BY STRING column {field.name} with collation {field.collation} isn't supported"
            raise BigQueryError("invalidQuery", message)
    original(*reference, table)


def _check_clauses(tree: Node, scope: Scope) -> None:
    is_stored = isinstance(tree, exp.Create | exp.Alter) and not tree.find(exp.TemporaryProperty)
    for node in tree.find_all(exp.Collate, exp.CollateProperty, exp.CollateColumnConstraint, exp.DataType):
        if isinstance(node, exp.DataType):
            given = node.args.get("collate")
        else:
            given = node.expression if isinstance(node, exp.Collate) else node.this
        if given and given.name and not (is_stored and given.name == "und:ci"):
            message = "The embedded engine takes no collation but 'und:ci', and only on a dataset or a permanent table"
            raise BigQueryError("invalidQuery", message)


def _bare(node: Node, scope: Scope) -> Node:
    """DuckDB stores plain strings."""
    if isinstance(node, exp.ColumnDef):
        node.set("constraints", [one for one in node.constraints if not one.find(exp.CollateColumnConstraint)])
    elif isinstance(node, exp.DataType) and node.args.get("collate"):
        node.set("collate", None)
    return node


def install() -> None:
    wrap(options, "options", _options)
    wrap(tables, "defaults", _defaults)
    wrap(tables, "record", _record)
    plans.SOURCE_RULES.append(_check_clauses)
    NODE_RULES.append(_bare)
