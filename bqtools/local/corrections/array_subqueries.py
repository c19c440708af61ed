"""Run a subquery that only filters and maps one array as list functions.

DuckDB plans a correlated subquery as a join on the whole array, which is slow and loses the order of elements.
"""

import re
from functools import cache

from local_bigquery.sql.dialect import FUNCTIONS, MACRO
from local_bigquery.sql.rules import NODE_RULES, STATEMENT_RULES, arrays
from local_bigquery.sql.translate import Context
from sqlglot import exp

from bqtools.local.corrections import offline

MARK = "maps_one_array"


@cache
def _plain_macros() -> frozenset[str]:
    """The engine's macros that do not expand to a subquery, which a lambda cannot hold."""
    parts = MACRO.split("\n".join([*(path.read_text() for path in FUNCTIONS), *offline.MACROS]))
    bodies = dict(zip(parts[1::2], parts[2::2], strict=True))
    querying = {"SELECT"}
    while more := {name for name, body in bodies.items() if querying & set(re.findall(r"\w+", body))} - querying:
        querying |= more
    return frozenset(f"bq.main.{name}" for name in bodies.keys() - querying)


def _source(select: exp.Expression) -> tuple[exp.Unnest, str] | None:
    """The UNNEST that a SELECT reads, and the name of its element."""
    clause = select.args.get("from_")
    if not (clause and isinstance(clause.this, exp.Unnest) and (alias := clause.this.args.get("alias"))):
        return None
    return clause.this, (alias.columns[0].name if alias.columns else alias.name)


def _has_plain_clauses(select: exp.Select, offset: str | None) -> bool:
    clauses = {key for key, value in select.args.items() if value}
    order, limit = select.args.get("order"), select.args.get("limit")
    is_struct = select.args.get("kind") == "STRUCT"
    return (
        clauses <= {"expressions", "from_", "where", "order", "limit", "kind"}
        and (all(isinstance(e, exp.Alias) for e in select.expressions) if is_struct else len(select.expressions) == 1)
        and (not order or [(o.this.sql(), bool(o.args.get("desc"))) for o in order.expressions] == [(offset, False)])
        and (
            not limit
            if isinstance(select.parent, exp.Array)
            else isinstance(select.parent, exp.Subquery)
            and not isinstance(
                select.parent.parent,
                exp.From | exp.Join | exp.In | exp.SetOperation | exp.Create | exp.Insert | exp.CTE | None,
            )
            and limit is not None
            and limit.expression.sql() == "1"
        )
    )


def _is_plain(node: exp.Expression, elements: set[str]) -> bool:
    """Whether an expression uses nothing but the elements in scope, and only subqueries that can be lambdas too."""
    if isinstance(node, exp.Select):
        source = _source(node)
        return bool(source and _is_plain(source[0].expressions[0], elements) and _maps_one_array(node, elements))
    if isinstance(node, exp.Column):
        return node.parts[0].name in elements and not node.is_star
    if isinstance(node, exp.Anonymous) and node.name.lower() not in {"row", *_plain_macros()}:
        return False
    if (function := node.meta.get("definition")) and re.search(r"\bSELECT\b|`\(", function.body):
        return False
    if isinstance(node, exp.AggFunc | exp.Window | exp.Star | exp.Unnest | exp.Parameter | exp.Exists):
        return False
    return all(_is_plain(child, elements) for child in node.iter_expressions())


def _maps_one_array(select: exp.Select, elements: set[str]) -> bool:
    if not (source := _source(select)):
        return False
    unnest, element = source
    offset = unnest.args.get("offset")
    parts = [*select.expressions, *filter(None, [select.args.get("where")])]
    return _has_plain_clauses(select, offset.name if isinstance(offset, exp.Identifier) else None) and all(
        _is_plain(part, {*elements, element}) for part in parts
    )


def mark(tree: exp.Expression, _: Context) -> exp.Expression:
    """Choose the subqueries before other rules reshape their offsets. They stay subqueries until they are typed."""
    for select in list(tree.find_all(exp.Select)):
        if not select.meta.get(MARK) and _maps_one_array(select, set()):
            parts = [*select.expressions, *filter(None, [select.args.get("where")])]
            for each in [select, *(inner for part in parts for inner in part.find_all(exp.Select))]:
                each.meta[MARK] = True
                each.set("order", None)
                each.args["from_"].this.set("offset", None)
    return tree


def _apply(function: str, array: exp.Expression, element: str, body: exp.Expression) -> exp.Expression:
    return exp.Anonymous(
        this=function, expressions=[array, exp.Lambda(this=body, expressions=[exp.to_identifier(element)])]
    )


def to_list_functions(node: exp.Expression, _: Context) -> exp.Expression:
    if not isinstance(node, exp.Array | exp.Subquery):
        return node
    select = node.this if isinstance(node, exp.Subquery) else next(iter(node.expressions), None)
    if not (isinstance(select, exp.Select) and select.meta.get(MARK) and (source := _source(select))):
        return node
    unnest, element = source
    array = unnest.expressions[0]
    if where := select.args.get("where"):
        array = _apply("list_filter", array, element, where.this)
    if select.args.get("kind") == "STRUCT":
        members = [exp.PropertyEQ(this=e.args["alias"], expression=e.this) for e in select.expressions]
        array = _apply("list_transform", array, element, exp.Struct(expressions=members))
    else:
        array = _apply("list_transform", array, element, select.expressions[0].unalias())
    if isinstance(node, exp.Array):
        return exp.Coalesce(this=array, expressions=[exp.Array()])
    first = exp.Anonymous(this="list_extract", expressions=[array, exp.Literal.number(1)])
    return exp.Alias(this=first, alias=exp.to_identifier(node.alias)) if node.alias else first


def install() -> None:
    STATEMENT_RULES.insert(STATEMENT_RULES.index(arrays.invalid_literals), mark)
    NODE_RULES.insert(0, to_list_functions)
