"""Quicker walks of sqlglot's trees, with the same results.

Some sixty rules search each tree. Every mention of a variable carries its whole type, in a cast that `plans.typed`
makes, so the type of a large struct can be most of a tree.
"""

import functools
from collections import deque
from collections.abc import Iterator
from typing import Any

from local_bigquery.sql import translate
from local_bigquery.sql.rules import NODE_RULES
from sqlglot import exp

from bqtools.local.patching import replace, wrap
from bqtools.local.scope import Scope
from bqtools.local.types import Node

PARTS_OF_TYPES = (exp.DataType, exp.ColumnDef, exp.Identifier)


@functools.cache
def _can_be_in_a_type(kinds: tuple[type, ...]) -> bool:
    return any(issubclass(part, kinds) for part in PARTS_OF_TYPES)


def _is_declared(node: Node) -> bool:
    return type(node) is exp.Cast and "declared" in node.meta


def _breadth_first(root: Node, kinds: tuple[type, ...]) -> Iterator[Node]:
    queue, skips_types = deque([root]), not _can_be_in_a_type(kinds)
    while queue:
        node = queue.popleft()
        if isinstance(node, kinds):
            yield node
        if skips_types and type(node) is exp.Cast and _is_declared(node):
            queue.append(node.this)
            continue
        for child in node.args.values():
            if isinstance(child, exp.Expr):
                queue.append(child)
            elif isinstance(child, list):
                queue.extend([item for item in child if isinstance(item, exp.Expr)])


def _find_all(original: Any, root: Node, *kinds: type, bfs: bool = True) -> Any:
    return _breadth_first(root, kinds) if bfs else original(root, *kinds, bfs=False)


def _rewrite(node: Node, scope: Scope) -> Node:
    """Apply the node rules from the leaves up, but not to a declared type that they will drop."""
    for key, child in list(node.args.items()):
        if isinstance(child, list):
            node.set(key, [_rewrite(item, scope) if isinstance(item, exp.Expression) else item for item in child])
        elif isinstance(child, exp.Expression):
            is_dropped = key == "to" and _is_declared(node) and isinstance(node.this, exp.Var)
            if not is_dropped:
                node.set(key, _rewrite(child, scope))
    for rule in NODE_RULES:
        node = rule(node, scope)
    return node


def install() -> None:
    wrap(exp.Expression, "find_all", _find_all)
    replace(translate, "_rewrite", _rewrite)
