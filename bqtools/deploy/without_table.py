"""Take one table out of a query, and put NULL for its values. The result serves only to learn columns and types.

A NULL literal takes the type that its place asks for, which a column of a stand-in would not.
"""

from collections.abc import Collection

import sqlglot
from sqlglot import exp
from sqlglot.optimizer.scope import Scope, traverse_scope

from bqtools.sql import ResourceId

_DIALECT = "bigquery"
_ARITHMETIC = (exp.Add, exp.Sub, exp.Mul, exp.DPipe, exp.BitwiseAnd, exp.BitwiseOr, exp.BitwiseXor)


class OnlyThatTableError(Exception):
    """Nothing is left of the query."""


def without_table(sql: str, table: ResourceId, its_columns: Collection[str]) -> str:
    """`its_columns` are the names, in lower case, that stand for its columns even with no table before them."""
    root = exp.Paren(this=sqlglot.parse_one(sql, _DIALECT))
    # By id, the queries that take their rows from that table alone. Inner queries come first.
    gone: set[int] = set()
    for scope in traverse_scope(root.this):
        query = scope.expression
        if isinstance(query, exp.SetOperation):
            _prune_union(query, gone)
        elif isinstance(query, exp.Select):
            _prune_select(scope, table, its_columns, gone)
        if id(query) in gone:
            _drop_use(query)
    if id(root.this.unnest()) in gone:
        raise OnlyThatTableError
    for cte in list(root.find_all(exp.CTE)):
        if id(cte.this.unnest()) in gone:
            clause = cte.parent
            cte.pop()
            if clause and not clause.expressions:
                clause.pop()
    return str(root.this.sql(_DIALECT))


def _prune_select(scope: Scope, table: ResourceId, its_columns: Collection[str], gone: set[int]) -> None:
    select = scope.expression
    clauses = [each for each in (select.args.get("from_"), *select.args.get("joins", [])) if each]
    aliases: set[str] = set()
    kept = []
    for clause in clauses:
        if _is_gone(clause.this, scope, table, aliases, gone):
            aliases.add(clause.this.alias_or_name.lower())
        else:
            kept.append(clause)
    if len(kept) == len(clauses):
        return
    if not kept:
        gone.add(id(select))
        return
    select.set("from_", exp.From(this=kept[0].this))
    select.set("joins", kept[1:])
    for column in list(select.find_all(exp.Column)):
        first = column.parts[0].name.lower()
        if first in aliases or (first in its_columns and column.parent_select is select):
            _put_null(column)


def _is_gone(source: exp.Expr, scope: Scope, table: ResourceId, aliases: set[str], gone: set[int]) -> bool:
    if isinstance(source, exp.Unnest):
        return any(column.parts[0].name.lower() in aliases for column in source.find_all(exp.Column))
    if isinstance(source, exp.Table):
        name = ".".join(part.name for part in source.parts)
        named = scope.cte_sources.get(name)
        is_table = name in (str(table), f"{table.dataset}.{table.name}")
        return is_table or (isinstance(named, Scope) and id(named.expression) in gone)
    return id(source.unnest()) in gone


def _prune_union(union: exp.SetOperation, gone: set[int]) -> None:
    sides = [union.left, union.right]
    kept = [side for side in sides if id(side.unnest()) not in gone]
    if not kept:
        gone.add(id(union))
    for side in sides if len(kept) == 1 else ():
        if side is not kept[0]:
            query = side.unnest()
            assert isinstance(query, exp.Query)
            # The first side names the columns.
            nulls = [exp.alias_(exp.null(), each.output_name or f"_{n}") for n, each in enumerate(query.selects)]
            side.replace(kept[0].copy() if query.is_star else exp.select(*nulls))


def _drop_use(query: exp.Expr) -> None:
    """Of a subquery that is used as a value."""
    node = query
    while isinstance(node.parent, exp.Subquery):
        node = node.parent
    if isinstance(node.parent, exp.In | exp.Exists):
        node.parent.replace(exp.true())
    elif isinstance(node.parent, exp.Array):
        _put_null(node.parent)
    elif not isinstance(node.parent, exp.From | exp.Join | exp.CTE | exp.SetOperation) and node is not query:
        _put_null(node)


def _put_null(node: exp.Expr) -> None:
    """An operator may refuse a NULL literal, so the other operand stands for it."""
    parent = node.parent
    if isinstance(parent, exp.Select) and node.arg_key == "expressions":
        node.replace(None if node.is_star else exp.alias_(exp.null(), node.output_name or "_"))
    elif isinstance(parent, exp.Paren | exp.Dot | exp.Bracket | exp.Neg) and node.arg_key == "this":
        _put_null(parent)
    elif isinstance(parent, exp.BitwiseLeftShift | exp.BitwiseRightShift):
        parent.replace(exp.Literal.number(0))
    elif isinstance(parent, _ARITHMETIC):
        parent.replace(parent.right if node.arg_key == "this" else parent.left)
    elif isinstance(parent, exp.Div):
        node.replace(exp.Literal.number(1))
    elif isinstance(parent, exp.Predicate):
        parent.replace(exp.true())
    elif isinstance(parent, exp.Group):
        node.pop()
    else:
        node.replace(exp.null())
