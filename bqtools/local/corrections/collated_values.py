"""Follow the values of collated columns through a statement, and refuse it wherever their collation would count.

The engine compares all text exactly. So such a value may be copied, hashed, written as JSON or given to
`COLLATE(value, '')`. All else fails: with BigQuery's message if BigQuery refuses it too.
"""

import functools
from collections.abc import Iterable

from local_bigquery.catalog import names
from local_bigquery.errors import BigQueryError
from sqlglot import exp

from bqtools.local import catalog, plans, sources
from bqtools.local.catalog import Collated
from bqtools.local.corrections import wildcards
from bqtools.local.scope import Scope
from bqtools.local.types import Node

Names = dict[str, Collated]
# Their result takes the collation of their arguments, and does not depend on it.
CARRIERS = (
    *(exp.Alias, exp.PropertyEQ, exp.Paren, exp.Tuple, exp.Values, exp.Array, exp.ArrayConcat, exp.Bracket),
    *(exp.Concat, exp.DPipe, exp.Lower, exp.Upper, exp.Trim, exp.Left, exp.Right, exp.Substring, exp.ArrayToString),
    *(exp.Coalesce, exp.If, exp.AnyValue, exp.ArrayAgg, exp.GroupConcat, exp.IgnoreNulls, exp.Lag, exp.Lead),
)
# These carry their first argument. The others are compared.
WRAPPERS = (exp.Window, exp.Order, exp.Limit)
# Their result has no collation, and does not depend on it.
INDIFFERENT = (exp.Collate, exp.Is, exp.Count, exp.Length, exp.ArraySize, exp.Exists)
INDIFFERENT_NAMES = ("to_json_string", "to_json", "format", "typeof", "farm_fingerprint")
REFUSED = (sources.Call, exp.RegexpExtract, exp.RegexpExtractAll, exp.RegexpLike, exp.RegexpReplace, exp.RegexpInstr)


def _function(node: Node) -> str:
    """What a node does. Earlier rules have turned some functions into `_python(name, is_safe, row(arguments))`."""
    name = node.name.removeprefix("bq.main.") if isinstance(node, exp.Anonymous) else node.key
    return str(node.expressions[0].name if name == "_python" else name)


def _refusal(node: Node) -> Exception:
    if isinstance(node, REFUSED):
        message = "Collation is not allowed on an argument ('und:ci'). Use COLLATE(arg, '') to remove collation"
    else:
        message = f"The embedded engine cannot apply a collation in {_function(node).upper()}. Use COLLATE(value, '')."
    return BigQueryError("invalidQuery", message)  # type: ignore[no-any-return]


def _either(one: Collated, other: Collated) -> Collated:
    if isinstance(one, dict) and isinstance(other, dict):
        return {name: _either(one.get(name, False), other.get(name, False)) for name in one | other}
    return one or other


def _any(values: Iterable[Collated]) -> Collated:
    found: Collated = False
    for value in values:
        found = _either(found, value)
    return found


def _member(value: Collated, name: str) -> Collated:
    return value.get(name.lower(), False) if isinstance(value, dict) else value


def _members(value: Collated) -> Names:
    return value if isinstance(value, dict) else {}


def _named(items: Iterable[tuple[Node, Collated]]) -> Names:
    return {item.alias_or_name.lower() or f"${place}": value for place, (item, value) in enumerate(items) if value}


class _Walk:
    """`stored` has the collated columns of each table node, by its id."""

    def __init__(self, stored: dict[int, Names]) -> None:
        self.stored = stored

    def value(self, node: Node, seen: Names) -> Collated:
        if isinstance(node, exp.Column):
            path = [part.name for part in node.parts if not isinstance(part, exp.Star)]
            return functools.reduce(_member, path, seen)  # type: ignore[arg-type]
        if isinstance(node, exp.Dot):
            whole = self.value(node.this, seen)
            return whole if node.is_star else _member(whole, node.name)
        if isinstance(node, exp.Query):
            row = self.query(node, seen)
            is_struct = node.unnest().args.get("kind") == "STRUCT"
            return row if is_struct else next(iter(row.values()), False)
        parts = [(part, self.value(part, seen)) for part in node.iter_expressions()]
        collated = [(part, value) for part, value in parts if value]
        if not collated or isinstance(node, INDIFFERENT) or _function(node) in INDIFFERENT_NAMES:
            return False
        if isinstance(node, exp.Struct) or _function(node) == "row":
            return _named(parts)
        if isinstance(node, exp.Cast):
            return node.to.is_type("text", "struct", "array") and collated[0][1]
        places = {part.arg_key for part, _ in collated}
        is_branch = isinstance(node, exp.Case) and "this" not in places
        if isinstance(node, CARRIERS) or is_branch or (isinstance(node, WRAPPERS) and places == {"this"}):
            return _any(value for _, value in collated)
        raise _refusal(node)

    def _source(self, node: Node, seen: Names) -> Collated:
        if isinstance(node, exp.Unnest):
            return self.value(node.expressions[0], seen)
        if isinstance(node, exp.Query):
            return self.query(node, seen)
        if call := node.args.get("source"):
            self.value(call, seen)
        return self.stored.get(id(node), {})

    def _sources(self, statement: Node, seen: Names) -> tuple[Names, Names]:
        """The names that a statement's expressions see, and the columns that its `*` stands for."""
        first = [names.target(statement)] if isinstance(statement, names.DML) else []
        others = [statement.args.get(key) for key in ("from_", "using")]
        star: Names = {}
        for clause in filter(None, [*first, *others, *(statement.args.get("joins") or [])]):
            node = clause.this if isinstance(clause, exp.From | exp.Join) else clause
            row = self._source(node, seen)
            alias = next(iter(node.alias_column_names), "") if isinstance(node, exp.Unnest) else node.alias_or_name
            star = star | _members(row) | ({alias.lower(): row} if row is True else {})
            seen = seen | _members(row) | ({alias.lower(): row} if row else {})
            compared = [each.name.lower() for each in clause.args.get("using") or []]
            if any(name in star for name in compared) or (row and node.args.get("pivots")):
                raise _refusal(clause)
            if condition := clause.args.get("on"):
                self.value(condition, seen)
        return seen, star

    def _outputs(self, select: Node, seen: Names, star: Names) -> Names:
        outputs = _named((item, self.value(item, seen)) for item in select.expressions if not item.is_star)
        for item in select.expressions:
            if item.is_star and not isinstance(item, exp.Query):
                changes = item.find(exp.Star).args
                replaced = changes.get("replace") or []
                gone = {each.alias_or_name.lower() for each in [*replaced, *(changes.get("except_") or [])]}
                row = star if isinstance(item, exp.Star) else _members(self.value(item, seen))
                outputs |= {name: value for name, value in row.items() if name not in gone}
                outputs |= _named((each, self.value(each, seen)) for each in replaced)
        return outputs

    def _select(self, select: Node, seen: Names) -> Names:
        seen, star = self._sources(select, seen)
        outputs = self._outputs(select, seen, star)
        if outputs and select.args.get("distinct"):
            raise _refusal(select.args["distinct"])
        aliases = {item.alias.lower(): False for item in select.expressions if item.alias}
        for clause in select.iter_expressions():
            if clause.arg_key not in ("expressions", "from_", "joins", "with_"):
                self.value(clause, seen if clause.arg_key == "where" else seen | aliases | outputs)
                self._check_places(select, clause, seen, outputs)
        return outputs

    def _check_places(self, select: Node, clause: Node, seen: Names, outputs: Names) -> None:
        """GROUP BY and ORDER BY can also name outputs by their place, or all of them."""
        if not outputs or not isinstance(clause, exp.Group | exp.Order):
            return
        keys = [key.this if isinstance(key, exp.Ordered) else key for key in clause.expressions]
        places = [int(key.name) - 1 for key in keys if key.is_int]
        if clause.args.get("all") or (places and select.is_star):
            raise _refusal(clause)
        if any(self.value(item, seen) for place, item in enumerate(select.expressions) if place in places):
            raise _refusal(clause)

    def _union(self, union: Node, seen: Names) -> Names:
        left, right = self.query(union.left, seen), self.query(union.right, seen)
        if (left or right) and (union.args.get("distinct") or not isinstance(union, exp.Union)):
            raise _refusal(union)
        if right and not union.args.get("by_name") and not (union.left.is_star or union.right.is_star):
            values = (
                right.get(item.alias_or_name.lower() or f"${n}", False) for n, item in enumerate(union.right.selects)
            )
            right = _named(zip(union.left.selects, values, strict=False))
        return _members(_either(left, right))

    def query(self, node: Node, seen: Names) -> Names:
        """Check a query, and return its collated columns."""
        for entry in node.ctes:
            row = self.query(entry.this, seen)
            readers = [table for table in node.find_all(exp.Table) if sources.common_table(table) is entry]
            self.stored |= {id(table): row for table in readers}
        if isinstance(node, exp.Select):
            return self._select(node, seen)
        row = self._union(node, seen) if isinstance(node, exp.SetOperation) else _members(self._source(node.this, seen))
        if order := node.args.get("order"):
            self.value(order, row)
        return row

    def statement(self, tree: Node) -> Names:
        if isinstance(tree, exp.Query):
            return self.query(tree, {})
        if isinstance(tree, exp.Insert | exp.Export):
            if rows := tree.find(exp.Query):
                self.query(rows, {})
        elif isinstance(tree, exp.Update | exp.Delete | exp.Merge):
            seen, _ = self._sources(tree, {})
            conditions = [when.args.get("condition") for when in tree.find_all(exp.When)]
            assigned = [pair.expression for update in tree.find_all(exp.Update) for pair in update.expressions]
            for part in filter(None, [tree.args.get("where"), tree.args.get("on"), *conditions, *assigned]):
                self.value(part, seen)
        return {}


def _of_shards(wildcard: catalog.Reference) -> Names:
    return _members(_any(map(catalog.collated, wildcards.matches(wildcard))))


def _of_table(table: Node, scope: Scope) -> Names:
    if body := sources.body(table, scope):
        return body.collated
    if (late := table.args.get("source")) and late.this == "wildcard":
        return _members(scope.need(_of_shards, tuple(late.meta["arguments"])))
    reference = sources.resource(table, scope) and sources.reference(table, scope)
    return catalog.collated(reference) if reference else {}


def _find(tree: Node, scope: Scope) -> None:
    stored = {id(table): _of_table(table, scope) for table in tree.find_all(exp.Table)}
    if any(stored.values()):
        scope.collated = _Walk(stored).statement(tree)


def install() -> None:
    plans.SOURCE_RULES.append(_find)
