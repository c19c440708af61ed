"""What stands in a FROM clause: tables, and the things that take their place with columns of their own."""

from typing import Any

from local_bigquery.catalog import row_access
from local_bigquery.sql.rules import tables
from sqlglot import exp

from bqtools.local import catalog, plans
from bqtools.local.scope import Scope
from bqtools.local.types import Columns, Node


class Call(exp.Expression):
    """A call of a stored function or a view, whose definition is in `meta`."""

    arg_types = {"this": True, "expressions": False}


class Late(exp.Expression):
    """A source that is read when the statement runs. `expressions` are the filters on its key column."""

    arg_types = {"this": True, "expressions": False}


def stand_in(table: Node, source: Node, columns: Columns, alias: str) -> None:
    """Have a table node stand for a `Call` or a `Late` source until its translation ends."""
    table.set("alias", table.args.get("alias") or exp.TableAlias(this=exp.to_identifier(alias, quoted=True)))
    for key, part in (("catalog", "_stand_in"), ("db", "_stand_in"), ("this", f"source_{id(table)}")):
        table.set(key, exp.to_identifier(part))
    table.set("source", source)
    table.meta["columns"] = columns


def late(table: Node, kind: str, arguments: list[Any], columns: Columns, key: str, alias: str) -> None:
    source = Late(this=kind)
    source.meta.update(arguments=arguments, key=key.lower())
    stand_in(table, source, columns, alias)


def finish(node: Node, scope: Scope) -> Node:
    """Turn a stand-in into a subquery."""
    if isinstance(node, Late):
        condition = " AND ".join(f"({plans.sql(condition)})" for condition in node.expressions)
        return plans.raw(plans.late(node.this, node.meta["arguments"], condition))
    if isinstance(node, exp.Table) and (source := node.args.get("source")):
        return exp.Subquery(this=source, **{key: node.args.get(key) for key in ("alias", "pivots", "joins", "sample")})
    return node


def common_table(table: Node) -> Node:
    """Return the WITH entry that a table name refers to, if any."""
    node = table
    while not table.db and node.parent:
        parent, entries = node.parent, []
        if isinstance(parent, exp.With):
            entries = parent.expressions[: (node.index or 0) + bool(parent.recursive)]
        elif node.arg_key != "with_" and (clause := parent.args.get("with_")):
            entries = clause.expressions
        if entry := next((entry for entry in entries if entry.alias.lower() == table.name.lower()), None):
            return entry
        node = parent
    return None


def reference(table: Node, scope: Scope) -> catalog.Reference | None:
    """Return the stored table that a node names, if it names one."""
    return None if common_table(table) else tables.resolve(table, scope, set())


def _facts(reference: catalog.Reference) -> tuple[Any, ...] | None:
    if (found := catalog.table(reference)) is None:
        return None
    layout = (found.type, found.requirePartitionFilter, found.timePartitioning, found.rangePartitioning)
    contents = (catalog.columns(reference), catalog.collated(reference), found.view, found.materializedView)
    return contents, layout, row_access.predicate(*reference)


def resource(table: Node, scope: Scope) -> Any:
    """Return the REST resource of the stored table that a node names, and make the translation depend on it."""
    found = reference(table, scope)
    return catalog.table(found) if found and scope.need(_facts, found) else None


def body(table: Node, scope: Scope) -> plans.Plan | None:
    """Return the plan of the view or table function that a node stands for, if it stands for one."""
    call = table.args.get("source")
    return call.meta["definition"].plan(scope, set()) if isinstance(call, Call) else None


def columns(table: Node, scope: Scope) -> Columns | None:
    """Return the columns of a stand-in, a stored table or a temporary one."""
    if table.args.get("source"):
        return table.meta["columns"]  # type: ignore[no-any-return]
    if (found := reference(table, scope)) and scope.need(_facts, found):
        return catalog.columns(found)
    return None if table.db else scope.connection.temp_columns.get(table.name.lower())
