"""Find what a name in a statement refers to. Only names and nesting matter here, not scalar types."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from sqlglot import exp

from bqtools.local import sources, types
from bqtools.local.scope import Scope
from bqtools.local.types import Node

Shape = Any
"""A dict of shapes for a struct, a list of one shape for an array, "JSON", or None for anything else or unknown."""
AFTER_SELECT = ("group", "order", "having", "qualify")
PASS_THROUGH = (exp.Paren, exp.Alias, exp.IgnoreNulls, exp.Order, exp.Limit, exp.AnyValue, exp.Window, exp.ArgMax)
PASS_THROUGH_TOO = (exp.ArgMin, exp.HavingMax, exp.ArrayConcatAgg, exp.ArrayReverse, exp.Lag, exp.Lead, exp.FirstValue)


@dataclass
class Source:
    node: Node
    alias: str
    shape: Shape
    offset: str | None = None

    @property
    def fields(self) -> dict[str, Shape]:
        return self.shape if isinstance(self.shape, dict) else {}


@functools.cache
def of_type(kind: str | None) -> Shape:
    if kind and (inner := types.element(kind)):
        return [of_type(inner)]
    return {name: of_type(of) for name, of in types.members(kind or "")} or (kind if kind == "JSON" else None)


def member(shape: Shape, name: str) -> tuple[bool, Shape]:
    found = [of for key, of in shape.items() if key.lower() == name.lower()] if isinstance(shape, dict) else []
    return bool(found), found[0] if found else shape if shape == "JSON" else None


def is_star(node: Node) -> bool:
    return isinstance(node, exp.Star) or (isinstance(node, exp.Column | exp.Dot) and node.is_star)


def implicit_name(node: Node) -> str:
    """Return the name that an expression gives its column or field."""
    return str(node.alias_or_name) if isinstance(node, exp.Alias | exp.Column | exp.Dot) else ""


class Names:
    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self._sources: dict[int, Source] = {}

    def source(self, node: Node) -> Source:
        if id(node) not in self._sources:
            found = self._sources[id(node)] = Source(node, node.alias_or_name, None)
            if isinstance(node, exp.Unnest):
                alias, offset = node.args.get("alias"), node.args.get("offset")
                found.alias = alias.columns[0].name if alias and alias.columns else node.alias
                found.offset = offset.name if isinstance(offset, exp.Identifier) else None
                array = self.shape(node.expressions[0])
                found.shape = array[0] if isinstance(array, list) else None
            elif not node.args.get("pivots"):
                found.shape = self._table(node) if isinstance(node, exp.Table) else self.outputs(node)
        return self._sources[id(node)]

    def _table(self, table: Node) -> Shape:
        if entry := sources.common_table(table):
            return self.outputs(entry.this)
        columns = sources.columns(table, self.scope)
        return columns and {name: of_type(kind) for name, kind in columns.items()}

    def sources(self, query: Node) -> list[Node]:
        first = query.args.get("from_")
        found = [] if isinstance(query, exp.Select) else [query.this, query.args.get("using")]
        found += query.args.get("tables") or []
        found += [first.this, *(join.this for join in first.this.args.get("joins") or [])] if first else []
        found += [join.this for join in query.args.get("joins") or []]
        return [node for node in found if isinstance(node, exp.Expression)]

    def star(self, select: Node, item: Node) -> dict[str, tuple[Node, Shape]] | None:
        """Spell out `*` or `x.*`, if every column is known."""
        star = item if isinstance(item, exp.Star) else item.expression if isinstance(item, exp.Dot) else item.this
        found: dict[str, tuple[Node, Shape]] = {}
        if star is not item:
            owner = item.this if isinstance(item, exp.Dot) else exp.column(*reversed(item.parts[:-1]))
            shape = self.shape(owner) if isinstance(item, exp.Dot) else self._path(item, item.parts[:-1])
            if not isinstance(shape, dict):
                return None
            found = {name: (field(owner.copy(), name), of) for name, of in shape.items()}
        for source in map(self.source, self.sources(select) if star is item else []):
            shared = {key.name.lower() for key in source.node.parent.args.get("using") or []}
            found = {
                name: (exp.column(name, quoted=True), found[name][1]) for name in found if name.lower() in shared
            } | {name: value for name, value in found.items() if name.lower() not in shared}
            for name, of in source.fields.items():
                found.setdefault(name, (exp.column(name, source.alias or None, quoted=True), of))
            if not source.fields and not (isinstance(source.node, exp.Unnest) and source.alias):
                return None
            for name in filter(None, [None if source.fields else source.alias, source.offset]):
                found[name] = exp.column(name, quoted=True), None
        dropped = {column.name.lower() for column in star.args.get("except_") or []}
        changed = {new.alias.lower(): (new.this.copy(), self.shape(new.this)) for new in star.args.get("replace") or []}
        kept = {name: changed.get(name.lower(), value) for name, value in found.items() if name.lower() not in dropped}
        return None if "" in kept else kept

    def outputs(self, query: Node) -> Shape:
        while isinstance(query, exp.Subquery | exp.SetOperation):
            query = query.this
        if not isinstance(query, exp.Select):
            return None
        if query.args.get("kind") == "VALUE":
            return self.shape(query.expressions[0])
        found: dict[str, Shape] = {}
        for item in query.expressions:
            if not is_star(item):
                found[implicit_name(item)] = self.shape(item)
            elif (expanded := self.star(query, item)) is None:
                found[""] = None
            else:
                found |= {name: of for name, (_, of) in expanded.items()}
        return found

    def visible(self, node: Node) -> Iterator[tuple[Node, list[Source], list[Node]]]:
        """Yield each enclosing query, innermost first, with the sources and output columns that `node` can see."""
        path = [node]
        while query := path[-1].parent:
            if isinstance(query, exp.Select | exp.Update | exp.Delete | exp.Merge) and path[-1].arg_key != "with_":
                found = self.sources(query)
                inside = next((i for i, one in enumerate(found) if any(one is passed for passed in path)), None)
                if inside is not None:
                    found = found[:inside] if isinstance(found[inside], exp.Unnest) else []
                selected = query.expressions if path[-1].arg_key in AFTER_SELECT else []
                yield query, [self.source(one) for one in found], selected
            elif isinstance(query, exp.SetOperation | exp.Subquery) and path[-1].arg_key == "order":
                yield query, [], query.selects
            path.append(query)

    def find(self, node: Node, name: str) -> tuple[Node, Source | None, Shape] | None:
        """Return the query that defines a name, the source that has it as a field (if one does), and its shape."""
        name = name.lower()
        for query, found, selected in self.visible(node):
            if any(isinstance(item, exp.Alias) and item.alias.lower() == name for item in selected):
                return query, None, None
            for source in found:
                if name in (source.alias.lower(), (source.offset or "").lower()):
                    return query, None, source.shape if name == source.alias.lower() else None
            for source in found:
                has, shape = member(source.shape, name)
                if has:
                    return query, source, shape
        return None

    def _path(self, node: Node, parts: list[Node]) -> Shape:
        found, variable = self.find(node, parts[0].name), self.scope.variables.get(parts[0].name.lower())
        shape = found[2] if found else of_type(variable and variable.type)
        return functools.reduce(lambda outer, part: member(outer, part.name)[1], parts[1:], shape)

    def shape(self, node: Node) -> Shape:
        match node:
            case exp.Cast():
                return of_type(node.meta.get("declared") or types.of_node(node.to))
            case exp.Column():
                return self._path(node, node.parts)
            case exp.Dot():
                return member(self.shape(node.this), node.name)[1]
            case exp.Bracket():
                outer = self.shape(node.this)
                return outer[0] if isinstance(outer, list) else outer if outer == "JSON" else None
            case exp.Struct():
                return {
                    f.name if isinstance(f, exp.PropertyEQ) else implicit_name(f): self.shape(f)
                    for f in node.expressions
                }
            case exp.PropertyEQ():
                return self.shape(node.expression)
            case exp.Array() | exp.ArrayAgg():
                return [self.shape(next(iter(node.expressions), node.this))]
            case exp.Query():
                found = self.outputs(node)
                whole = node.find(exp.Select).args.get("kind") or not found  # type: ignore[union-attr]
                return found if whole else next(iter(found.values()))
            case exp.If() | exp.Coalesce() | exp.ArrayConcat() | exp.Case():
                branches = [child for child in node.iter_expressions() if child.arg_key != "this"]
                branches += [] if isinstance(node, exp.If | exp.Case) else [node.this]
                return next(
                    (shape for shape in map(self.shape, reversed(branches)) if shape not in (None, [None])), None
                )
            case exp.ParseJSON():
                return "JSON"
            case exp.JSONExtract() | exp.JSONExtractArray() if self.shape(node.this) == "JSON":
                return "JSON" if isinstance(node, exp.JSONExtract) else ["JSON"]
        return self.shape(node.this) if isinstance(node, PASS_THROUGH + PASS_THROUGH_TOO) else None


def field(owner: Node, name: str) -> Node:
    identifier = exp.to_identifier(name, quoted=True)
    if owner.key == "column" and not owner.catalog:
        return exp.column(identifier, *reversed(owner.parts))
    return exp.Dot(this=owner, expression=identifier)
