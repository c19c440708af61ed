"""Resolve names as GoogleSQL does: a column beats a variable, and the fields of an unnested struct are columns."""

import contextlib
from typing import Any

from local_bigquery.catalog import tables as catalog_tables
from local_bigquery.errors import BigQueryError
from local_bigquery.sql import translate
from local_bigquery.sql.rules import NODE_RULES, STATEMENT_RULES, parameters, partitions, tables, typing
from sqlglot import exp

from bqtools.local import catalog, naming, plans, sources, types
from bqtools.local.naming import Names
from bqtools.local.patching import replace, wrap
from bqtools.local.scope import Scope, Variable
from bqtools.local.types import Node

SYSTEM_TYPES = {
    **dict.fromkeys(["row_count", "script.bytes_billed", "script.bytes_processed"], "INT64"),
    **dict.fromkeys(["script.slot_ms", "script.num_child_jobs"], "INT64"),
    **dict.fromkeys(["project_id", "dataset_id", "dataset_project_id", "time_zone", "query_label"], "STRING"),
    **dict.fromkeys(["current_job_id", "last_job_id", "script.job_id", "session_id", "location"], "STRING"),
    **dict.fromkeys(["error.message", "error.statement_text", "error.formatted_stack_trace"], "STRING"),
    "script.creation_time": "TIMESTAMP",
}


def _read(variable: Variable) -> Node:
    return plans.raw(variable.sql, variable.type)


def _parameters(tree: Node, scope: Scope) -> None:
    for node in list[Node](tree.find_all(exp.Parameter, exp.Placeholder, bfs=False)):
        if isinstance(node.parent, exp.Parameter):
            continue
        if name := tables._system_name(node):
            if name not in SYSTEM_TYPES and isinstance(node.parent, exp.Dot):
                node, name = node.parent, tables._system_name(node.parent)
            if name not in SYSTEM_TYPES:
                raise BigQueryError("invalidQuery", f"Unrecognized name: @@{name}")
            node.replace(plans.raw(types.coerce(f"getvariable('@@{name}')", SYSTEM_TYPES[name]), SYSTEM_TYPES[name]))
            continue
        name = node.name.lower()
        if isinstance(node, exp.Placeholder):
            name, scope.position = f"p{scope.position}", scope.position + 1
        if name not in scope.parameters:
            raise BigQueryError("invalidQuery", f"Query parameter '{name}' not found")
        node.replace(_read(scope.parameters[name]))


def _keep_names(tree: Node) -> None:
    """Write out the names that columns and struct fields take from a path, before the path is replaced."""
    for owner in tree.find_all(exp.Select, exp.Struct):
        for item in list(owner.expressions):
            if isinstance(owner, exp.Select) and isinstance(item, exp.Column) and not owner.args.get("kind"):
                continue
            if isinstance(item, exp.Column | exp.Dot) and (name := item.name) and not naming.is_star(item):
                label, place = exp.to_identifier(name, quoted=True), exp.null()
                named = exp.PropertyEQ(this=label, expression=place)
                item.replace(named if isinstance(owner, exp.Struct) else exp.Alias(this=place, alias=label))
                place.replace(item)


def _stars(tree: Node, names: Names) -> None:
    """Spell out the stars that DuckDB would read differently, and keep pseudo-columns out of the others."""
    for unnest in tree.find_all(exp.Unnest):
        if isinstance(unnest.parent, exp.From | exp.Join) and not unnest.args.get("alias"):
            source = names.source(unnest)
            if source.fields:
                source.alias = f"_element{id(unnest)}"
                unnest.set("alias", exp.TableAlias(columns=[exp.to_identifier(source.alias)]))
            else:
                unnest.set("explode_array", not source.offset)
    for select in reversed(list(tree.find_all(exp.Select))):
        stars = [item for item in select.expressions if naming.is_star(item)]
        found = [names.source(node) for node in names.sources(select)] if stars else []
        unnests = any(isinstance(source.node, exp.Unnest) and source.fields for source in found)
        for item in stars:
            hidden = {one.node.meta.get("hidden") for one in found if item.text("table") in ("", one.alias)} - {None}
            of_struct = isinstance(item, exp.Dot) or item.text("table") not in ("", *(one.alias for one in found))
            special = unnests or of_struct or select.args.get("kind")
            if (special or hidden) and (expanded := names.star(select, item)):
                item.replace([exp.alias_(value, name, quoted=True) for name, (value, _) in expanded.items()])
            elif hidden:
                item.find(exp.Star).append("except_", exp.column(str(hidden.pop())))


def _unshadow(tree: Node, names: Names) -> None:
    """Rename an element that has the name of something in an outer query, which DuckDB may take it for."""
    changes = []
    for unnest in tree.find_all(exp.Unnest):
        select, alias = unnest.parent_select, unnest.args.get("alias")
        if not (select and alias and alias.columns and names.find(select, name := alias.columns[0].name)):
            continue
        if any(isinstance(item, exp.Star) for item in select.expressions):
            continue
        for column in select.find_all(exp.Column):
            found = column.parts[0].name.lower() == name.lower() and names.find(column, name)
            is_output = column.find_ancestor(exp.Order, exp.Group, exp.Having, exp.Qualify, exp.Select) is not select
            is_output = is_output and any(item.alias.lower() == name.lower() for item in select.expressions)
            if found and found[0] is select and not is_output:
                changes.append((column.parts[0], id(unnest)))
        changes.append((alias.columns[0], id(unnest)))
    for identifier, number in changes:
        column = identifier.parent
        if isinstance(column.parent, exp.Select) and column.arg_key == "expressions" and not column.table:
            column.replace(exp.alias_(exp.column(f"_element{number}"), identifier.copy()))
        identifier.set("this", f"_element{number}")


def _is_target(column: Node) -> bool:
    parent = column.parent
    if isinstance(parent, exp.EQ) and column.arg_key == "this" and isinstance(parent.parent, exp.Update):
        return True
    return (parent.arg_key == "this" and isinstance(parent.parent, exp.Insert)) or column.arg_key == "except_"


def _columns(tree: Node, names: Names) -> None:
    changes = []
    for column in tree.find_all(exp.Column):
        if naming.is_star(column) or _is_target(column) or column.find_ancestor(exp.PartitionedByProperty):
            continue
        first, *rest = column.parts
        found, variable = names.find(column, first.name), names.scope.variables.get(first.name.lower())
        if found is None and variable:
            changes.append((column, _path(_read(variable), rest, variable.type)))
            continue
        _mark_arguments(column, found and found[0])
        if found and found[1] and isinstance(found[1].node, exp.Unnest) and found[1].alias:
            changes.append((column, _path(exp.column(found[1].alias), column.parts, None)))
        elif found and not found[1] and not rest and _has_pseudo_column(names, found[0], first.name):
            fields = [(exp.to_identifier(name, quoted=True), exp.column(name, first, quoted=True)) for name in found[2]]
            changes.append((column, exp.Struct(expressions=[exp.PropertyEQ(this=k, expression=v) for k, v in fields])))
    for bracket in tree.find_all(exp.Bracket):
        bracket.meta["on_json"] = names.shape(bracket.this) == "JSON"
    for column, value in changes:
        is_output = isinstance(column.parent, exp.Select) and column.arg_key == "expressions"
        column.replace(exp.Alias(this=value, alias=exp.to_identifier(column.name, quoted=True)) if is_output else value)


def _has_pseudo_column(names: Names, query: Node, alias: str) -> bool:
    return any(node.alias_or_name == alias and node.meta.get("hidden") for node in names.sources(query))


def _path(node: Node, parts: list[Node], kind: str | None) -> Node:
    for part in parts:
        fields = {name.lower(): of for name, of in types.members(kind or "")}
        if kind := fields.get(part.name.lower()):
            node = plans.raw(f"{node.name}.{plans.sql(exp.to_identifier(part.name, quoted=True))}", kind)
        else:
            node = naming.field(node, part.name)
    return node


def _mark_arguments(column: Node, owner: Node) -> None:
    """Note the arguments of stored functions that read a column from outside, and so differ from row to row."""
    node = column
    while node.parent and node is not owner:
        if isinstance(node.parent, sources.Call):
            node.parent.meta["varying"].add(node.index)
        node = node.parent


def _filters(tree: Node) -> None:
    """Hand each late source the conditions that speak of its key column alone."""
    for source in list(tree.find_all(sources.Late)):
        table, select = source.parent, source.parent_select
        where = select and table.parent.parent is select and select.args.get("where")
        if not where or any(join.side in ("RIGHT", "FULL") for join in select.args.get("joins") or []):
            continue
        if table.parent.args.get("side"):
            continue
        whole = where.this.unnest()
        for condition in whole.flatten() if isinstance(whole, exp.And) else [whole]:
            columns = list(condition.find_all(exp.Column))
            own = all(c.name.lower() == source.meta["key"] and c.table in ("", table.alias) for c in columns)
            if own and not condition.find(exp.Table, sources.Call):
                key = plans.raw(plans.KEY, "STRING")
                copy = exp.paren(condition)
                source.append("expressions", copy.transform(lambda n: key.copy() if isinstance(n, exp.Column) else n))  # noqa: B023


def _resolve(tree: Node, scope: Scope) -> None:
    _parameters(tree, scope)
    for table in tree.find_all(exp.Table):
        if catalog.ingestion_timed(sources.resource(table, scope)):
            table.meta["hidden"] = catalog_tables.INGESTION_TIME
            if isinstance(tree, exp.Insert) and tree.this is table:
                message = "Omitting INSERT target column list is unsupported for ingestion-time partitioned table"
                raise BigQueryError("invalidQuery", f"{message} {table.db}.{table.name}")
    _keep_names(tree)
    _unshadow(tree, Names(scope))
    _stars(tree, Names(scope))
    _columns(tree, Names(scope))
    _filters(tree)


def _aliases(node: Node) -> set[str]:
    """Return the names of the sources of the queries around a node's own."""
    outer = node.parent_select and node.parent_select.parent_select
    found = outer and [part.this for part in (outer.args.get("from_"), *(outer.args.get("joins") or [])) if part]
    names = {(one.alias_or_name or "".join(one.alias_column_names)).lower() for one in found or []}
    return names | _aliases(node.parent_select) if outer else set()


def _table_names(tree: Node, scope: Scope) -> None:
    """`_SESSION.x` is a temporary table, and `x.y` is an array if an outer query calls something x."""
    for table in list(tree.find_all(exp.Table)):
        parts = table.parts if isinstance(table.this, exp.Identifier) else []
        is_path = len(parts) > 1 and catalog.table(scope.reference(".".join(part.name for part in parts))) is None
        if is_path and parts[0].name.lower() in _aliases(table):
            alias = exp.TableAlias(columns=[exp.to_identifier(table.alias_or_name)])
            table.replace(exp.Unnest(expressions=[exp.column(*reversed(parts))], alias=alias))
        if not table.catalog and table.db.lower() == "_session":
            table.set("db", None)


def _annotate(tree: Node, scope: Scope) -> Node:
    """Have sqlglot work out types, given the columns of every source."""
    schema: dict[str, Any] = {}
    for table in tree.find_all(exp.Table):
        if columns := sources.columns(table, scope):
            parsed = {name: types.parse(kind).copy() for name, kind in columns.items()}
            schema.setdefault(table.catalog or "temp", {}).setdefault(table.db or "main", {})[table.name] = parsed
    for positional in (True, False):
        with contextlib.suppress(Exception):
            typing._transfer(tree, typing._typed(tree, schema, positional))
            break
    return tree


def _drop_declared(node: Node, scope: Scope) -> Node:
    if isinstance(node, exp.Cast) and node.meta.get("declared") and isinstance(node.this, exp.Var):
        node.this.type = types.parse(node.meta["declared"]).copy()
        node.this.meta["declared"] = node.meta["declared"]
        return node.this
    return node


def _resolve_table(original: Any, table: Node, *rest: Any) -> Any:
    return None if table.args.get("source") or isinstance(table.parent, exp.AlterRename) else original(table, *rest)


def install() -> None:
    replace(translate, "translate", plans.translate)
    plans.SOURCE_RULES.insert(0, _table_names)
    plans.NAME_RULES.append(_resolve)
    for rule in (parameters.variable, parameters.parameter, tables.system_variable, tables.wildcard_table):
        NODE_RULES.remove(rule)
    STATEMENT_RULES.remove(partitions.ingestion_time)
    NODE_RULES[:0] = [_drop_declared, sources.finish]
    wrap(tables, "resolve", _resolve_table)
    replace(typing, "annotate", _annotate)
