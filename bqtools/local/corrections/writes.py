"""What DML stores, and what it and TABLESAMPLE are refused."""

from local_bigquery.catalog import names, row_access
from local_bigquery.errors import BigQueryError
from local_bigquery.sql.rules import NODE_RULES
from sqlglot import exp

from bqtools.local import plans, sources, types
from bqtools.local.scope import Scope
from bqtools.local.types import Node


def _refusals(tree: Node, scope: Scope) -> None:
    for table in tree.find_all(exp.Table):
        if sources.resource(table, scope) is None:
            continue
        reference = names.reference(table, scope.project_id, scope.dataset_id)
        policy, mutated = row_access.predicate(*reference), table is names.target(tree) and isinstance(tree, names.DML)
        if policy and table.args.get("sample"):
            raise BigQueryError(
                "invalidQuery", f"TABLESAMPLE is not supported on {table.name}, which has row access policies"
            )
        if policy and mutated and "(TRUE)" not in policy.upper():
            raise BigQueryError(
                "accessDenied", f"Access Denied: Table {names.label(*reference)}: DML needs full row access"
            )


def _stored(sql: str, name: str, kind: str) -> str:
    return types.stored(types.coerce(sql, kind), kind, name)


def _values(node: Node, scope: Scope) -> Node:
    """Store structs by position, and arrays as a table holds them."""
    if not isinstance(node, exp.Insert | exp.Update):
        return node
    table = names.target(node.find_ancestor(exp.Merge) or node)
    columns = {name.lower(): kind for name, kind in (sources.columns(table, scope) or {}).items()}
    nested = {name: kind for name, kind in columns.items() if "<" in kind}
    if isinstance(node, exp.Update):
        for pair in node.expressions:
            if kind := not pair.this.table and nested.get(pair.this.name.lower()):
                pair.set("expression", plans.raw(_stored(plans.sql(pair.expression), pair.this.name, kind)))
        return node
    if isinstance(node.this, exp.Var):
        return plans.raw("INSERT")
    order = [column.name.lower() for column in (node.this.expressions if node.this else [])] or list(columns)
    if isinstance(node.expression, exp.Tuple | exp.Values):
        for row in node.expression.expressions if isinstance(node.expression, exp.Values) else [node.expression]:
            for name, value in zip(order, list(row.expressions), strict=False):
                if name in nested and value.name.upper() != "DEFAULT":
                    value.replace(plans.raw(_stored(plans.sql(value), name, nested[name])))
    elif changes := [f"{_stored(f'c{i}', n, nested[n])} AS c{i}" for i, n in enumerate(order) if n in nested]:
        rows = f"({plans.sql(node.expression)}) AS _rows({', '.join(f'c{i}' for i in range(len(order)))})"
        node.set("expression", plans.raw(f"SELECT * REPLACE ({', '.join(changes)}) FROM {rows}"))
    return node


def install() -> None:
    plans.SOURCE_RULES.append(_refusals)
    NODE_RULES.append(_values)
