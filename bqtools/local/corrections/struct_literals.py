"""Structs that must share a type match by position and take the first one's names. DuckDB matches them by name."""

from sqlglot import exp

from bqtools.local import plans
from bqtools.local.scope import Scope
from bqtools.local.types import Node


def _alternatives(node: Node) -> list[list[Node]]:
    """Return the groups of expressions under a node that must have one type."""
    if isinstance(node, exp.Array):
        return [node.expressions]
    if isinstance(node, exp.If):
        return [[node.args["true"], node.args.get("false")]]
    if isinstance(node, exp.Case):
        return [[*(branch.args["true"] for branch in node.args["ifs"]), node.args.get("default")]]
    if node.args.get("by_name"):
        return []
    first = node.left.unnest()
    return [list(pair) for pair in zip(first.selects, node.right.unnest().selects, strict=False)]


def _align(expressions: list[Node]) -> None:
    structs = [found for one in expressions if one and isinstance(found := one.unalias(), exp.Struct)]
    if len(structs) < 2:
        return
    for first, *others in zip(*(struct.expressions for struct in structs), strict=False):
        if isinstance(first, exp.PropertyEQ):
            named = [other for other in others if isinstance(other, exp.PropertyEQ)]
            for other in named:
                other.set("this", first.this.copy())
            _align([field.expression for field in (first, *named)])


def _by_position(tree: Node, scope: Scope) -> None:
    for node in tree.find_all(exp.Array, exp.If, exp.Case, exp.SetOperation):
        for group in _alternatives(node):
            _align(group)


def install() -> None:
    plans.NAME_RULES.append(_by_position)
