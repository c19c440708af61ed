"""Run one DDL or DML statement, with the checks and the bookkeeping that local-bigquery leaves out."""

import json
import re
from collections import Counter
from typing import Any

import duckdb
from local_bigquery.catalog import datasets, metadata, names, tables
from local_bigquery.catalog import ddl as catalog_ddl
from local_bigquery.engine import database
from local_bigquery.engine.database import quote
from local_bigquery.errors import BigQueryError
from local_bigquery.jobs import query
from local_bigquery.models import JobConfigurationQuery, JobStatistics2, Table
from local_bigquery.sql.dialect import BigQueryDialect
from local_bigquery.sql.rules import ddl
from sqlglot import exp

from bqtools.local import catalog, plans, prepared, quotas, sources, streaming, transaction, types
from bqtools.local.scope import Scope
from bqtools.local.script_parser import split_create
from bqtools.local.types import Node

COUNTS = {"INSERT": "insertedRowCount", "UPDATE": "updatedRowCount", "DELETE": "deletedRowCount"}
KINDS = ("SCHEMA", "TABLE", "VIEW", "FUNCTION", "MODEL")
POLICY_OR_INDEX = re.compile(r"(?i)(CREATE|DROP)\s+(OR\s+REPLACE\s+|ALL\s+)?(ROW\s+ACCESS|(SEARCH|VECTOR)\s+INDEX)\s")
TIME_TYPES = ("DATE", "DATETIME", "TIMESTAMP")


def evaluate(scope: Scope, node: Node) -> Any:
    """Return the value of an option as JSON would hold it."""
    if isinstance(node, exp.Literal | exp.RawString) and "\\" not in node.name and not node.is_number:
        return node.name
    plan = plans.build(exp.select(exp.alias_(node, plans.VALUE)), scope)
    value = scope.connection.value(f"to_json({plans.prepare(plan, scope, plan.value)})")
    return value and json.loads(value)


def refuse_in_transaction(scope: Scope) -> None:
    if scope.connection.transaction:
        message = "DDL statements that affect permanent entities are not supported in a transaction"
        raise BigQueryError("invalidQuery", message)


def _changes_matched_rows(tree: Node) -> bool:
    if isinstance(tree, exp.Merge):
        return any(when.args.get("matched") for when in tree.args["whens"].expressions)
    return isinstance(tree, exp.Update) and bool(tree.args.get("from_"))


def _double_matches(tree: Node) -> Node:
    """Return a query for the target rows of a MERGE or UPDATE that match several source rows."""
    if isinstance(tree, exp.Merge):
        parts = [tree.this, tree.args["using"], tree.args["on"]]
    else:
        parts = [tree.this, tree.args["from_"].this, tree.args["where"].this]
    pairs = exp.select("1").from_(parts[0].copy()).join(parts[1].copy(), join_type="CROSS").where(parts[2].copy())
    pairs = pairs.group_by(exp.column("rowid", parts[0].alias_or_name)).having("COUNT(*) > 1", dialect=BigQueryDialect)
    pairs.meta["unfiltered"] = True
    return pairs


def _subquery_after(keyword: str, sql: str) -> str:
    start = sql.index(f" {keyword} (") + len(keyword) + 2
    return sql[start : prepared.closing(sql, start)]


def _computed_source(tree: Node, sql: str, scope: Scope) -> str | None:
    """Return the rows of the subquery that a MERGE reads, if it reads one."""
    source = tree.args["using"] if isinstance(tree, exp.Merge) else None
    return scope.connection.computed(_subquery_after("USING", sql)) if isinstance(source, exp.Subquery) else None


def _refuse_double_matches(text: str, source: str | None, scope: Scope) -> None:
    sql = plans.prepare(plans.plan(text, scope, derive=_double_matches), scope)
    if source:
        sql = sql.replace(_subquery_after("CROSS JOIN", sql), source, 1)
    if scope.connection.execute(sql).fetchall():
        raise BigQueryError("invalidQuery", "UPDATE/MERGE must match at most one source row for each target row")


def _write(tree: Node, sql: str, reference: catalog.Reference | None, scope: Scope) -> Counter[tuple[str, Any]]:
    """Run DML, and count the rows by action and partition."""
    execute, resource = scope.connection.execute, reference and catalog.table(reference)
    partition, action = catalog.partition_id(resource), tree.key.upper().replace("TRUNCATETABLE", "DELETE")
    if isinstance(tree, exp.TruncateTable):
        sql = sql.replace("TRUNCATE TABLE", "DELETE FROM", 1)
    if partition == "NULL" and action != "MERGE":
        return +Counter({(action, None): execute(sql).fetchall()[0][0]})
    assigned = {pair.this.name.lower() for update in tree.find_all(exp.Update) for pair in update.expressions}
    moves = reference and str(catalog.partition_column(resource)).lower() in assigned
    census = f"SELECT {partition}, count(*) FROM {tables.name(*reference)} GROUP BY 1" if reference else ""
    before = execute(census).fetchall() if moves else []
    if action == "MERGE":
        counts = Counter(execute(f"{sql} RETURNING merge_action, {partition}").fetchall())
    else:
        rows = execute(f"WITH _rows AS ({sql} RETURNING {partition} AS id) SELECT id, count(*) FROM _rows GROUP BY 1")
        counts = Counter({(action, key): count for key, count in rows.fetchall()})
    for key, _ in set(before) - set(execute(census).fetchall() if moves else []):
        counts["UPDATE", key] += 0
    return counts


def _write_or_undo(tree: Node, sql: str, reference: Any, scope: Scope) -> Counter[tuple[str, Any]]:
    """Run DML, and undo it if it reached the streaming buffer, or too many partitions."""
    current = scope.connection.transaction or transaction.Transaction(scope.connection.cursor)
    census = f"SELECT count(DISTINCT {catalog.partition_id(catalog.table(reference))}) FROM {tables.name(*reference)}"
    try:
        counts = _write(tree, sql, reference, scope)
        if streaming.buffered(reference):
            streaming.refuse_changes(reference, {key for action, key in counts if action != "INSERT"})
        if not isinstance(tree, exp.TruncateTable):
            quotas.check_partitions({key for _, key in counts}, lambda: scope.connection.value(f"({census})"))
    except Exception:
        current.abandon()
        raise
    if current is not scope.connection.transaction:
        current.commit()
    return counts


def dml(text: str, scope: Scope, dry_run: bool) -> Any:
    tree, plan, connection = plans.parse(text), plans.plan(text, scope), scope.connection
    target = names.target(tree)
    assert target is not None
    reference = None if target.db.upper() == "_SESSION" else sources.reference(target, scope)
    statistics, current = JobStatistics2(statementType=query.statement_type(tree)), connection.transaction
    sql = plans.prepare(plan, scope)
    scope.referenced |= plan.referenced
    if dry_run:
        connection.execute(f"EXPLAIN {sql}")
        return statistics
    if current:
        current.check()
    elif reference and not isinstance(tree, exp.Insert):
        transaction.queue(reference)
    with database.writing(*(reference or ("", str(id(connection))))):
        if source := _computed_source(tree, sql, scope):
            sql = sql.replace(_subquery_after("USING", sql), source, 1)
        if _changes_matched_rows(tree):
            _refuse_double_matches(text, source, scope)
        try:
            resource = reference and catalog.table(reference)
            may_be_refused = (
                reference and resource and (catalog.partition_column(resource) or streaming.buffered(reference))
            )
            write = _write_or_undo if may_be_refused else _write
            counts = write(tree, sql, reference, scope)
        except duckdb.TransactionException as error:
            if current:
                current.abandon()
            raise transaction.aborted(target.name) from error
        changed, mutated = {key for _, key in counts}, any(action != "INSERT" for action, _ in counts)
        if current and counts:
            current.has_writes = True
        if reference and counts:
            (current.wrote if current else transaction.publish)(reference, changed, mutated)
    totals = {key: str(sum(n for (action, _), n in counts.items() if action == name)) for name, key in COUNTS.items()}
    return statistics.replace(numDmlAffectedRows=str(counts.total()), dmlStats=totals)


def _check_layout(old: Any, new: Any) -> None:
    def layout(table: Any) -> str:
        time, bounds = table.timePartitioning, table.rangePartitioning
        parts = [
            time and f"interval(type:{time.type.lower()},field:{time.field})",
            bounds and f"range({bounds.dump()})",
        ]
        return " ".join(filter(None, [*parts, table.clustering and f"clustering({','.join(table.clustering.fields)})"]))

    if layout(old).lower() != layout(new).lower():
        raise BigQueryError(
            "invalidQuery",
            "Cannot replace a table with a different partitioning spec. Instead, DROP the table, and then recreate it. "
            f"New partitioning spec is {layout(new) or 'none'} and existing spec is {layout(old) or 'none'}",
        )


def _layout(tree: Node, scope: Scope) -> Any:
    """Return the table that a CREATE statement describes or copies."""
    copied = tree.args.get("clone") or tree.find(exp.LikeProperty)
    if source := copied and catalog.table(names.reference(copied.this, scope.project_id, scope.dataset_id)):
        return source
    place = (scope.project_id, scope.dataset_id)
    return Table.model_validate(catalog_ddl._table(tree, place, lambda node: evaluate(scope, node)))


def _is_unnamed(item: Node) -> bool:
    return not isinstance(item, exp.Alias | exp.Column | exp.Dot | exp.Star | exp.Paren) and not item.parent.args.get(
        "kind"
    )


def _from_query(tree: Node, body: str, name: str, scope: Scope, dry_run: bool) -> list[tuple[str, str]]:
    """Create the DuckDB side of `CREATE TABLE ... AS` or of a view, and return its columns."""
    plan, is_view = plans.plan(body, scope), tree.kind == "VIEW"
    scope.referenced |= plan.referenced
    if plan.collated and not is_view:
        raise BigQueryError("invalidQuery", "The embedded engine cannot create a table from collated values")
    columns = plans.columns(plan, scope)
    declared: list[Node] = [item for item in tree.this.expressions if isinstance(item, exp.ColumnDef | exp.Identifier)]
    if declared and is_view:
        raise BigQueryError("invalidQuery", "The embedded engine takes no column list for a view. Use aliases.")
    if declared and len(declared) != len(columns):
        raise BigQueryError(
            "invalidQuery", "The number of columns in the column definition list does not match the query"
        )
    if declared:
        kinds = [
            types.of_node(d.kind) if d.args.get("kind") else kind
            for d, (_, kind) in zip(declared, columns, strict=True)
        ]
        columns = [(item.name, kind) for item, kind in zip(declared, kinds, strict=True)]
    seen = Counter(column.lower() for column, _ in columns)
    if repeated := [column for column, count in seen.items() if count > 1]:
        raise BigQueryError("invalidQuery", f"CREATE TABLE has columns with duplicate name {repeated[0]}")
    if not declared and any(map(_is_unnamed, plans.parse(body).selects)):
        raise BigQueryError("invalidQuery", f"CREATE {tree.kind} columns must be named")
    layout = _layout(tree, scope)
    tables.layout([column for column, _ in columns], layout, "")
    field = layout.timePartitioning and layout.timePartitioning.field
    if field and {column.lower(): kind for column, kind in columns}[field.lower()] not in TIME_TYPES:
        raise BigQueryError("invalidQuery", f"PARTITION BY needs a DATE, DATETIME or TIMESTAMP, which {field} is not")
    if dry_run:
        return columns
    if is_view:
        scope.connection.execute(f"CREATE OR REPLACE VIEW {name} AS {types.no_rows(columns)}")
        return columns
    items = [
        f"{types.stored(types.coerce(f'c{i}', kind), kind, column)} AS {quote(column)}"
        for i, (column, kind) in enumerate(columns)
    ]
    rows = f"({plans.prepare(plan, scope)}) AS _rows({', '.join(f'c{i}' for i in range(len(columns)))})"
    kind = "TEMP TABLE" if name.startswith("temp.") else "TABLE"
    scope.connection.execute(f"CREATE OR REPLACE {kind} {name} AS SELECT {', '.join(items)} FROM {rows}")
    for item in declared:
        if item.find(exp.NotNullColumnConstraint):
            scope.connection.execute(f"ALTER TABLE {name} ALTER {quote(item.name)} SET NOT NULL")
    return columns


def _by_engine(tree: Node, scope: Scope, dry_run: bool) -> Any:
    return query._run(scope.connection.cursor, tree, scope, None, JobConfigurationQuery(), dry_run, True)


def _temporary(tree: Node, body: str | None, name: str, scope: Scope) -> Any:
    connection, table = scope.connection, f"temp.main.{quote(name)}"
    exists, drop = name.lower() in scope.temporary, isinstance(tree, exp.Drop)
    if not isinstance(tree, exp.Alter):
        flags = bool(tree.args.get("exists")), bool(tree.args.get("replace"))
        if metadata.outcome("Table", f"_SESSION.{name}", exists, drop, *flags) == "SKIP":
            return JobStatistics2(statementType=query.statement_type(tree), ddlOperationPerformed="SKIP")
    if body:
        _from_query(tree, body, table, scope, dry_run=False)
    for part in [] if body else ddl.split(tree):
        connection.execute(plans.translate(part, scope.but(temporary=scope.temporary | {name.lower()}))[0])
    if drop:
        scope.temporary.discard(name.lower())
        connection.temp_columns.pop(name.lower())
    else:
        scope.temporary.add(name.lower())
        connection.temp_columns[name.lower()] = dict(connection.describe(f"SELECT * FROM {table}"))
    if connection.transaction:
        connection.transaction.has_writes = True
    return JobStatistics2(statementType=query.statement_type(tree))


def _check_rename(table: Any, label: str) -> None:
    if table.tableConstraints and table.tableConstraints.primaryKey:
        raise BigQueryError("invalidQuery", f"Cannot rename {label} because it has a primary key")
    if getattr(table, catalog.FINE_GRAINED, False):
        raise BigQueryError("invalidQuery", f"Cannot rename {label} because it has fine-grained DML enabled")
    if streaming.was_recent(table):
        raise BigQueryError("invalidQuery", f"Cannot rename {label} because it has streaming data")


def _permanent(tree: Node, body: str | None, reference: catalog.Reference, scope: Scope, dry_run: bool) -> Any:
    old, create = catalog.table(reference), isinstance(tree, exp.Create)
    quotas.check_descriptions(tree)
    if create:
        datasets.get(*reference[:2])
        catalog.refuse_namesake(reference)
        flags = bool(tree.args.get("exists")), bool(tree.args.get("replace"))
        operation = metadata.outcome("Table", names.label(*reference), old is not None, False, *flags)
        if operation == "REPLACE" and catalog.is_view(old) != (tree.kind == "VIEW"):
            raise BigQueryError("invalid", f"{names.label(*reference)} is not allowed for this operation")
        if operation == "REPLACE":
            _check_layout(old, _layout(tree, scope))
    if old and tree.find(exp.AlterRename):
        _check_rename(old, names.label(*reference))
    if old is None and not create and tree.args.get("exists"):
        return JobStatistics2(statementType=query.statement_type(tree), ddlOperationPerformed="SKIP")
    if not create or (not body and operation != "SKIP"):
        return _by_engine(tree, scope, dry_run)
    target = dict(zip(("projectId", "datasetId", "tableId"), reference, strict=True))
    kind = query.statement_type(tree)
    statistics = JobStatistics2(statementType=kind, ddlOperationPerformed=operation, ddlTargetTable=target)
    if body and operation != "SKIP":
        columns = _from_query(tree, body, tables.name(*reference), scope, dry_run)
        if not dry_run:
            tree.set("expression", exp.Var(this=body))
            catalog_ddl.apply(tree, scope.project_id, scope.dataset_id, lambda node: evaluate(scope, node))
        statistics = statistics.replace(schema={"fields": [types.field(*column) for column in columns]})
    return statistics


def define_or_export(text: str, scope: Scope, dry_run: bool) -> Any:
    """Run DDL or EXPORT DATA."""
    head, body = split_create(text) if text[:6].upper() == "CREATE" else (text, None)
    tree = plans.parse(
        f"{head}\nAS SELECT 1" if body and not {"FUNCTION", "MODEL"} & set(head.upper().split()[:6]) else text
    )
    tree = ddl.normalise(tree.copy())
    if not (isinstance(tree, exp.Export) or tree.args.get("kind") in KINDS or POLICY_OR_INDEX.match(text)):
        raise BigQueryError("invalidQuery", f"Statement not supported: {' '.join(text.split()[:3])}")
    table = names.target(tree) if tree.args.get("kind") in ("TABLE", "VIEW") else None
    if table is not None and table.db.upper() in ("", "_SESSION"):
        known = not isinstance(tree, exp.Create) and table.name.lower() in scope.temporary
        if known or table.db or tree.find(exp.TemporaryProperty):
            return _temporary(tree, body, table.name, scope)
    if not isinstance(tree, exp.Export):
        refuse_in_transaction(scope)
    if table is None:
        return _by_engine(tree, scope, dry_run)
    if not table.db and not scope.dataset_id:
        raise BigQueryError("invalid", f'Table "{table.name}" must be qualified with a dataset (e.g. dataset.table).')
    reference = names.reference(table, scope.project_id, scope.dataset_id)
    with database.writing(*reference):
        return _permanent(tree, body, reference, scope, dry_run)
