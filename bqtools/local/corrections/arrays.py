"""Arrays and structs: aggregates with LIMIT, SELECT AS STRUCT, joins on UNNEST, and casts by position."""

from local_bigquery.sql.rules import NODE_RULES, STATEMENT_RULES, query
from sqlglot import exp

from bqtools.local import naming, plans, types
from bqtools.local.patching import wrap
from bqtools.local.scope import Scope
from bqtools.local.types import Node

TABLE_PLACES = (exp.From, exp.Join, exp.CTE, exp.Create, exp.Insert, exp.Merge, exp.Export, type(None))


def _function(name: str, *arguments: Node) -> Node:
    return exp.Anonymous(this=name, expressions=list(arguments))


def _place(node: Node) -> Node:
    """Return what holds a query, looking past parentheses and unions."""
    while isinstance(node.parent, exp.Subquery | exp.SetOperation):
        node = node.parent
    return node.parent


def _spell_out_references(select: Node) -> None:
    """Replace aliases and positions in GROUP BY, ORDER BY and the like, since a struct hides them."""
    aliases = {item.alias.lower(): item.this for item in select.expressions if isinstance(item, exp.Alias)}
    for clause in filter(None, map(select.args.get, naming.AFTER_SELECT)):
        if clause.args.get("all"):
            keys = [item.unalias().copy() for item in select.expressions if not item.find(exp.AggFunc, exp.Window)]
            clause.replace(exp.Group(expressions=keys))
            continue
        for column in list(clause.find_all(exp.Column)):
            inside = column.find_ancestor(exp.AggFunc, exp.Select) is not select
            if not column.table and column.name.lower() in aliases and not inside:
                column.replace(exp.paren(aliases[column.name.lower()]))
        for key in clause.expressions:
            if (key := key.this if isinstance(key, exp.Ordered) else key).is_int:
                key.replace(select.expressions[int(key.name) - 1].unalias().copy())


def _select_as_struct(tree: Node, scope: Scope) -> Node:
    for select in reversed(list(tree.find_all(exp.Select))):
        is_table, kind = isinstance(_place(select), TABLE_PLACES), select.args.get("kind")
        group = select.args.get("group")
        if group and group.args.get("all") and select.args.get("qualify"):
            _spell_out_references(select)
        if kind == "VALUE" and is_table and isinstance(naming.Names(scope).shape(select.expressions[0]), dict):
            select.set("expressions", [_function("unnest", select.expressions[0].unalias())])
        if kind == "STRUCT" and not is_table and any(map(naming.is_star, select.expressions)):
            select.set("kind", None)
            select.replace(exp.select("_row").from_(select.copy().subquery("_row", copy=False), copy=False))
            continue
        if kind == "STRUCT" and not is_table:
            _spell_out_references(select)
            fields = [
                exp.PropertyEQ(this=item.args["alias"], expression=item.this) if isinstance(item, exp.Alias) else item
                for item in select.expressions
            ]
            select.set("expressions", [exp.Struct(expressions=fields)])
        select.set("kind", None)
        alone = {key for key, value in select.args.items() if value} == {"expressions"} and len(select.expressions) == 1
        holder = select.parent
        scalar = isinstance(holder, exp.Subquery) and not isinstance(
            holder.parent, exp.In | exp.SetOperation | exp.Exists
        )
        if alone and scalar and not (is_table or holder.alias or select.find(exp.AggFunc, exp.Window)):
            holder.replace(exp.Paren(this=select.expressions[0].unalias()))
    return tree


def _coerce_rows(array: Node) -> None:
    """Give the strings in an array of structs the types of its first row, and let an array be assigned."""
    rows = [row.expressions for row in array.expressions if isinstance(row, exp.Tuple | exp.Struct)]
    for row in rows[1:]:
        for first, value in zip(rows[0], list(row), strict=False):
            first = first.expression if isinstance(first, exp.PropertyEQ) else first
            if isinstance(first, exp.Cast) and value.is_string:
                value.replace(exp.cast(value, first.to))
    if isinstance(array.parent, exp.EQ) and isinstance(array.parent.parent, exp.Update):
        array.parent.set("expression", exp.Paren(this=array))


def _prepare(tree: Node, scope: Scope) -> Node:
    for cast in tree.find_all(exp.Cast):
        if not cast.meta.get("declared") and "STRUCT<" in (target := types.of_node(cast.to)):
            cast.meta["by_position"] = target
    for struct in tree.find_all(exp.Struct):
        named = [field for field in struct.expressions if isinstance(field, exp.PropertyEQ)]
        for index, field in enumerate(named):
            if any(field.name.lower() == earlier.name.lower() for earlier in named[:index]):
                field.set("this", exp.to_identifier(f"_field_{(field.index or 0) + 1}"))
    for array in list(tree.find_all(exp.Array)):
        _coerce_rows(array)
    for join in tree.find_all(exp.Join):
        if isinstance(join.this, exp.Unnest) and join.side and not (join.args.get("on") or join.args.get("using")):
            join.set("on", exp.true())
    for aggregate in list(tree.find_all(exp.ArrayAgg, exp.ArrayConcatAgg)):
        if isinstance(limit := aggregate.this, exp.Limit):
            aggregate.set("this", limit.this)
            aggregate.set("most", limit.expression)
        if isinstance(aggregate.parent, exp.IgnoreNulls | exp.RespectNulls):
            aggregate.meta["ignore_nulls"] = isinstance(aggregate.parent, exp.IgnoreNulls)
            aggregate.parent.replace(aggregate)
    return tree


def _value(argument: Node) -> Node:
    """Return what an aggregate collects, without its ORDER BY and DISTINCT."""
    value = argument.this if isinstance(argument, exp.Order) else argument
    return value.expressions[0] if isinstance(value, exp.Distinct) else value


def _aggregate(node: Node) -> Node:
    most, ordered = node.args.pop("most", None), node.this
    present = exp.paren(_value(ordered)).is_(exp.null()).not_()

    def filtered(function: Node) -> Node:
        ignoring = node.meta.get("ignore_nulls")
        return exp.Filter(this=function, expression=exp.Where(this=present.copy())) if ignoring else function

    if isinstance(node, exp.ArrayConcatAgg):
        whole = node
    elif most is not None and most.name == "1" and not isinstance(_value(ordered).parent, exp.Distinct):
        any_row = filtered(exp.Count(this=exp.Star())) > 0
        return exp.If(this=any_row, true=exp.Array(expressions=[filtered(_function("first", ordered))]))
    else:
        whole = filtered(_function("list", ordered))
    return whole if most is None else _function("list_slice", whole, exp.convert(1), most)


def _finish(node: Node, scope: Scope) -> Node:
    kind = node.type
    if isinstance(node, exp.ArrayAgg | exp.ArrayConcatAgg) and ("most" in node.args or node.meta.get("ignore_nulls")):
        node = _aggregate(node)
    elif isinstance(node, exp.ArrayConcat):
        node = plans.raw(f"({' || '.join(f'({plans.sql(part)})' for part in (node.this, *node.expressions))})")
    elif isinstance(node, exp.Bracket) and node.args.get("safe"):
        index = _function("greatest", node.expressions[0], exp.convert(node.args["offset"] - 1))
        node = _function("list_extract", node.this, index + (1 - node.args["offset"]))
    elif isinstance(node, exp.Cast) and (target := node.meta.get("by_position")):
        node = plans.raw(types.coerce(plans.sql(node.this), target))
    else:
        return node
    node.type = kind
    return node


def install() -> None:
    wrap(query, "_values", lambda original, ordered: _value(ordered))
    STATEMENT_RULES[:0] = [_select_as_struct, _prepare]
    NODE_RULES.append(_finish)
