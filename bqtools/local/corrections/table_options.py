"""Table options and layout: NULL values, expirations, ingestion time, copies, and ALTER as a modification."""

import dataclasses
from typing import Any

from local_bigquery.catalog import ddl, metadata, names, options, tables
from local_bigquery.engine import database
from local_bigquery.errors import BigQueryError
from local_bigquery.jobs import query
from local_bigquery.models import Dataset, RowAccessPolicy, Table
from local_bigquery.sql.dialect import AlterColumnOptions, BigQueryDialect
from local_bigquery.sql.rules import NODE_RULES
from sqlglot import TokenType, exp

from bqtools.local import catalog, grants, statements
from bqtools.local.patching import wrap
from bqtools.local.types import Node

DAYS = options.OPTIONS["default_table_expiration_days"]
COPIED = ("timePartitioning", "rangePartitioning", "clustering", "schema", "requirePartitionFilter")


def _options(_: Any, node: Node, mapping: dict[str, Any], evaluate: Any) -> dict[str, Any]:
    """NULL clears an option in ALTER, and is skipped in CREATE."""
    found = {}
    if "location" in mapping and node and (place := node.find(exp.LocationProperty)):
        found["location"] = evaluate(place.this)
    for given in node.find_all(exp.Property) if node else []:
        if option := mapping.get(given.name.lower()):
            value = evaluate(given.args["value"])
            if value is not None or not given.find_ancestor(exp.Create):
                found[option.key] = None if value is None else option.parse(None, lambda _: value)  # noqa: B023
    return found


def _labels(node: Node, evaluate: Any) -> dict[str, str]:
    return dict(list(pair.values()) if isinstance(pair, dict) else pair for pair in evaluate(node))


def _field(column: Node, evaluate: Any) -> dict[str, Any]:
    """Return what a column definition says beyond its type, for its nested fields too."""
    kind = column.kind
    while kind and kind.is_type("array"):
        kind = kind.expressions[0]
    nested = [_field(field, evaluate) for field in kind.expressions] if kind and kind.is_type("struct") else None
    field: dict[str, Any] = {"name": column.name, "fields": nested} | ddl._parameters(column.kind)
    if collation := kind and kind.args.get("collate"):
        field["collation"] = collation.name
    for constraint in column.constraints:
        if isinstance(constraint.args.get("kind"), exp.CollateColumnConstraint):
            field["collation"] = constraint.kind.name
        field |= options.options(constraint, options.COLUMN_OPTIONS, evaluate)
        if isinstance(constraint.args.get("kind"), exp.NotNullColumnConstraint):
            field["mode"] = "REQUIRED"
    return field


def _fields(_: Any, schema: Node, evaluate: Any) -> list[dict[str, Any]]:
    return [_field(column, evaluate) for column in schema.expressions if isinstance(column, exp.ColumnDef)]


def _partitioning(original: Any, node: Node) -> Any:
    if node.this.name != "bq.main.range_bucket":
        return original(node)
    column, series = node.this.expressions
    bounds = dict(zip(("start", "end", "interval"), (bound.sql() for bound in series.expressions), strict=True))
    return {"rangePartitioning": {"field": column.name, "range": bounds}}


def _bare(node: Node, scope: Any) -> Node:
    """DuckDB takes no options on a column, and no constraint on a nested field."""
    if isinstance(node, exp.ColumnDef):
        nested = isinstance(node.parent, exp.DataType)
        node.set("constraints", [one for one in node.constraints if not nested and not one.find(exp.Properties)])
    return node


def _with_added(fields: list[Any], statement: Node, evaluate: Any) -> list[Any]:
    """Apply what ADD COLUMN says. A column that has a description or a collation was there before."""
    added = {one.name: _field(one, evaluate) for one in statement.args["actions"] if isinstance(one, exp.ColumnDef)}
    return [
        field.replace(**{key: value for key, value in added[field.name].items() if value is not None})
        if field.name in added and not field.description and field.collation is None
        else field
        for field in fields
    ]


def _alteration(original: Any, stored: Any, action: Node, reference: Any, evaluate: Any) -> Any:
    if isinstance(action, exp.ColumnDef):
        return {"schema": {"fields": _with_added(tables.fields(stored), action.parent, evaluate)}}
    changes = original(stored, action, reference, evaluate)
    if changes.get("labels") is not None:
        changes["labels"] = dict.fromkeys(stored.labels or {}) | changes["labels"]
    if "partitionExpirationMs" in changes:
        value = changes.pop("partitionExpirationMs")
        changes |= {"timePartitioning": {"expirationMs": value}} if stored.timePartitioning else {}
    return changes


def _record(original: Any, project: str, dataset: str, name: str, table: Any) -> None:
    reference, time = (project, dataset, name), table.timePartitioning
    old, defaults = catalog.table(reference), metadata.load(Dataset, project, dataset)
    is_new = old is None or old.creationTime != table.creationTime
    given = getattr(table, "partitionExpirationMs", None) or (time and time.expirationMs)
    if time and is_new and (lifetime := given or defaults.defaultPartitionExpirationMs):
        table = table.replace(timePartitioning=time.replace(expirationMs=lifetime)).without("partitionExpirationMs")
        inherited = str(int(table.creationTime) + int(defaults.defaultTableExpirationMs or 0))
        if defaults.defaultPartitionExpirationMs and table.expirationTime == inherited:
            table = table.without("expirationTime")
    if catalog.ingestion_timed(table):
        now = f"date_trunc('{time.type or 'DAY'}', to_timestamp(_now()))"
        column = f"{tables.INGESTION_TIME} TIMESTAMPTZ DEFAULT {now}"
        database.execute(f"ALTER TABLE {tables.name(*reference)} ADD COLUMN IF NOT EXISTS {column}")
    original(*reference, table)


def _parse_column_actions(original: Any, parser: Any) -> list[Node]:
    actions = [original(parser)]
    while parser._match_pair(TokenType.COMMA, TokenType.ALTER):
        actions.append(original(parser))
    return actions


def _describe_columns(tree: Node, reference: catalog.Reference, evaluate: Any) -> None:
    """Apply every ALTER COLUMN SET OPTIONS of a statement in one write, and take them out of it."""
    actions = list(tree.find_all(AlterColumnOptions))
    table = tables.load(*reference)
    fields = {field.name.lower(): field for field in tables.fields(table)}
    for action in actions:
        if (name := action.name.lower()) not in fields:
            raise BigQueryError("invalidQuery", f"ALTER TABLE ALTER COLUMN not found: {action.name}")
        fields[name] = fields[name].replace(**options.options(action.pop(), options.COLUMN_OPTIONS, evaluate))
    tables.record(*reference, table.replace(schema={"fields": list(fields.values())}))


def _apply(original: Any, tree: Node, project: str, dataset: str, evaluate: Any) -> None:
    kind, target = tree.args.get("kind"), names.target(tree)
    if kind not in ("TABLE", "VIEW"):
        if kind == "SCHEMA" and isinstance(tree, exp.Alter) and tree.this.db and tree.this.name:
            tree.set("this", exp.table_(tree.this.name, catalog=tree.this.db))
        if kind == "SCHEMA":
            original(tree, project, dataset, evaluate)
        return
    reference = names.reference(target, project, dataset)
    catalog.MEASURED.pop(reference, None)
    if tree.find(AlterColumnOptions):
        _describe_columns(tree, reference, evaluate)
    if not isinstance(tree, exp.Alter):
        metadata.delete(RowAccessPolicy, *reference)
    original(tree, project, dataset, evaluate)
    if isinstance(tree, exp.Alter):
        catalog.touch(reference)
    elif clone := tree.args.get("clone") or tree.find(exp.LikeProperty):
        source = catalog.table(names.reference(clone.this, project, dataset))
        tables.annotate(reference, Table.model_validate(source.only(*COPIED).dump()))


def _rename(original: Any, project: str, dataset: str, name: str, new_name: str) -> None:
    """A table takes its grants and its row access policies along."""
    old, new = (project, dataset, name), (project, dataset, new_name)
    bindings, policies = grants.bindings(old), metadata.list_(RowAccessPolicy, *old)
    original(*old, new_name)
    catalog.MEASURED.pop(new, None)
    if bindings:
        grants.set_bindings(new, bindings)
    metadata.delete(RowAccessPolicy, *old)
    for policy in policies:
        identity = policy.rowAccessPolicyReference.replace(tableId=new_name)
        metadata.save(policy.replace(rowAccessPolicyReference=identity.dump()), *new, identity.policyId)


def _run(original: Any, cursor: Any, tree: Node, scope: Any, *rest: Any) -> Any:
    """Options may use any function, variable or parameter."""
    return original(_Evaluating(cursor, scope), tree, scope, *rest)


@dataclasses.dataclass
class _Evaluating:
    cursor: Any
    scope: Any

    def __getattr__(self, name: str) -> Any:
        return getattr(self.cursor, name)


def install() -> None:
    options.TABLE_OPTIONS["labels"] = options.DATASET_OPTIONS["labels"] = dataclasses.replace(
        options.OPTIONS["labels"], parse=_labels
    )
    options.TABLE_OPTIONS["partition_expiration_days"] = dataclasses.replace(DAYS, key="partitionExpirationMs")
    options.DATASET_OPTIONS["default_partition_expiration_days"] = dataclasses.replace(
        DAYS, key="defaultPartitionExpirationMs"
    )
    options.TABLE_OPTIONS["enable_fine_grained_mutations"] = dataclasses.replace(
        options.OPTIONS["require_partition_filter"], key=catalog.FINE_GRAINED
    )
    wrap(options, "options", _options)
    wrap(ddl, "_alteration", _alteration)
    wrap(ddl, "_partitioning", _partitioning)
    wrap(BigQueryDialect.Parser, "_parse_alter_table_alter", _parse_column_actions)
    wrap(ddl, "_fields", _fields)
    NODE_RULES.append(_bare)
    wrap(ddl, "apply", _apply)
    wrap(tables, "record", _record)
    wrap(tables, "rename", _rename)
    wrap(query, "_run", _run)
    wrap(query, "_evaluator", lambda _, cursor: lambda node: statements.evaluate(cursor.scope, node))
