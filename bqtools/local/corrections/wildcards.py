"""Wildcard tables: the newest table's schema, columns matched by name, and only the shards that the filter keeps."""

from collections.abc import Callable
from typing import Any

from local_bigquery.catalog import datasets, names, row_access, tables
from local_bigquery.engine.database import quote
from local_bigquery.errors import BigQueryError
from local_bigquery.models import Table
from sqlglot import exp

from bqtools.local import catalog, plans, sources, types
from bqtools.local.catalog import Reference
from bqtools.local.scope import Scope
from bqtools.local.types import Node

SUFFIX = "_TABLE_SUFFIX"


def matches(wildcard: Reference, snapshot: Any = None) -> dict[Reference, Any]:
    found = (snapshot or catalog.RESOURCES[Table]).get(wildcard[:2], {})
    return {key: table for key, table in found.items() if key[2].startswith(wildcard[2][:-1])}


def _layout(table: Any) -> tuple[Any, ...]:
    return catalog.partition_column(table), table.clustering and tuple(table.clustering.fields)


def _newest_columns(wildcard: Reference) -> types.Columns:
    found, label = matches(wildcard), names.label(*wildcard)
    if not found:
        datasets.get(*wildcard[:2])
        raise BigQueryError("invalid", f"{label} does not match any table.")
    if view := next((key for key, table in found.items() if catalog.is_view(table)), None):
        raise BigQueryError("invalid", f"Views cannot be queried through prefix. First view {names.label(*view)}.")
    if len({_layout(table) for table in found.values()}) > 1:
        raise BigQueryError("invalid", f"Wildcard matched incompatible partitioning or clustering: {label}")
    if any(key in found for key in row_access.secured()):
        raise BigQueryError("invalid", f"Wildcard tables do not support row access policies: {label}")
    return catalog.columns(max(found, key=lambda key: int(found[key].creationTime)))


def _clashes(have: str, want: str) -> bool:
    inner, wanted = types.element(have), types.element(want)
    if inner and wanted:
        return _clashes(inner, wanted)
    fields = {name.lower(): kind for name, kind in types.members(have)}
    if fields and types.members(want):
        return any(_clashes(fields.get(name.lower(), kind), kind) for name, kind in types.members(want))
    return have != want


def _select(shard: Reference, columns: types.Columns) -> str:
    own = {name.lower(): kind for name, kind in catalog.columns(shard).items()}
    items = []
    for name, kind in columns.items():
        have, value = own.get(name.lower()), quote(name)
        if have is None:
            value = "[]" if types.element(kind) else "NULL"
        elif have != kind and _clashes(have, kind):
            # The message reads the column, so that only a query that uses it fails.
            message = types.string(f"Cannot read field {name} of type {have} as {kind}")
            value = f"_raise({message} || left(CAST({value} AS VARCHAR), 0))"
        items.append(value if have == kind else f"CAST({value} AS {types.to_duckdb(kind)})")
    return ", ".join(items)


def _union(queries: list[str]) -> str:
    """Nest the queries evenly, since DuckDB limits the depth of a statement."""
    if len(queries) <= 16:
        return " UNION ALL ".join(queries)
    return f"({_union(queries[: len(queries) // 2])}) UNION ALL ({_union(queries[len(queries) // 2 :])})"


def _read(scope: Scope, choose: Callable[[list[str]], list[str]], project: str, dataset: str, name: str) -> str:
    wildcard, transaction = (project, dataset, name), scope.connection.transaction
    columns = _newest_columns(wildcard)
    shards = {key[2][len(name) - 1 :]: key for key in sorted(matches(wildcard, transaction and transaction.tables))}
    reads = [
        f"SELECT {_select(shards[suffix], columns)}, {types.string(suffix)} FROM {tables.name(*shards[suffix])}"
        for suffix in choose(list(shards))
    ]
    return _union([types.no_rows([*columns.items(), (SUFFIX, "STRING")]), *reads])


def _find(tree: Node, scope: Scope) -> None:
    for table in list(tree.find_all(exp.Table)):
        if isinstance(table.this, exp.Identifier) and table.name.endswith("*"):
            if table is names.target(tree) or isinstance(tree, exp.Export):
                raise BigQueryError("invalidQuery", f"This statement cannot use the wildcard table {table.name}")
            wildcard = names.reference(table, scope.project_id, scope.dataset_id)
            scope.referenced.add(wildcard)
            sources.late(table, "wildcard", list(wildcard), scope.need(_newest_columns, wildcard), SUFFIX, table.name)
            table.meta["hidden"] = SUFFIX


def install() -> None:
    plans.SOURCE_RULES.append(_find)
    plans.LATE_SOURCES["wildcard"] = _read
