"""GoogleSQL types, held as their text, and the DuckDB SQL that depends on them."""

import functools
import re
import threading
from collections.abc import Iterable
from typing import Any

import duckdb
from local_bigquery.engine import types
from local_bigquery.engine.database import quote
from local_bigquery.sql.dialect import BigQueryDialect
from sqlglot import exp

Node = Any
"""A node of a sqlglot tree."""
Columns = dict[str, str]
"""Column names with their GoogleSQL types."""

WIDTHS = {"BOOL": 1, "NUMERIC": 16, "BIGNUMERIC": 32, "INTERVAL": 16}
_parser, _parser_lock = duckdb.connect(config={"threads": 1}), threading.Lock()


def string(text: str) -> str:
    """Return a DuckDB string literal."""
    return "'" + text.replace("'", "''") + "'"


@functools.cache
def parse(kind: str) -> Node:
    return exp.DataType.build(kind, dialect=BigQueryDialect)


def identifier(name: str) -> str:
    """Return a name as GoogleSQL writes it."""
    reserved = name.lower() in BigQueryDialect.generator_class.RESERVED_KEYWORDS
    return name if not reserved and re.fullmatch(r"([A-Za-z_]\w*)?", name, re.ASCII) else f"`{name}`"


def _struct(members: list[tuple[str, str]]) -> str:
    return f"STRUCT<{', '.join(f'{identifier(name)} {kind}'.strip() for name, kind in members)}>"


def of_node(node: Node) -> str:
    """Return the text of a parsed type, without parameters or options."""
    if node.is_type("array"):
        return f"ARRAY<{of_node(node.expressions[0])}>"
    if node.is_type("struct"):
        return _struct(_members(node))
    return str(node.sql(BigQueryDialect)).partition("(")[0]


def _members(node: Node) -> list[tuple[str, str]]:
    return [(f.name, of_node(f.kind)) if isinstance(f, exp.ColumnDef) else ("", of_node(f)) for f in node.expressions]


@functools.cache
def members(kind: str) -> list[tuple[str, str]]:
    """Return the fields of a STRUCT, and nothing for another type."""
    return _members(parse(kind)) if kind.startswith("STRUCT<") else []


def element(kind: str) -> str | None:
    return kind[6:-1] if kind.startswith("ARRAY<") else None


def of_duckdb(kind: Any) -> str:
    if inner := types._element(kind):
        return f"ARRAY<{of_duckdb(inner)}>"
    if inner := types._range(kind):
        return f"RANGE<{of_duckdb(inner)}>"
    if kind.id in ("struct", "tuple"):
        return _struct([(name, of_duckdb(child)) for name, child in kind.children])
    name = types._scalar(kind)[0]
    return str(types.STANDARD.get(name, name))


@functools.cache
def of_typeof(text: str) -> str:
    """Return the type that DuckDB's `typeof` calls `text`."""
    with _parser_lock:
        return of_duckdb(_parser.sqltype(text))


@functools.cache
def _own_name(kind: str) -> str:
    with _parser_lock:
        return str(_parser.sqltype(to_duckdb(kind)))


def is_exactly(text: str | None, kind: str) -> bool:
    """Tell whether what DuckDB's `typeof` calls `text` needs no conversion to be of this type."""
    return text == _own_name(kind)


@functools.cache
def to_duckdb(kind: str, named: bool = True) -> str:
    if inner := element(kind):
        return f"{to_duckdb(inner, named)}[]"
    if kind.startswith("RANGE<"):
        return str(types.range_type(to_duckdb(kind[6:-1])))
    fields = members(kind)
    if named and any(name for name, _ in fields):
        named_fields = [f"{quote(name or f'_field_{i}')} {to_duckdb(of)}" for i, (name, of) in enumerate(fields, 1)]
        return f"STRUCT({', '.join(named_fields)})"
    if fields:
        return f"TUPLE({', '.join(to_duckdb(of, named) for _, of in fields)})"
    return str(types.TO_DUCKDB[kind])


def coerce(sql: str, kind: str | None) -> str:
    """Convert a value. Struct fields match by position, where DuckDB would match them by name."""
    if kind is None:
        return f"({sql})"
    if "STRUCT<" in kind:
        sql = f"CAST({sql} AS {to_duckdb(kind, named=False)})"
    return f"CAST({sql} AS {to_duckdb(kind)})"


def stored(sql: str, kind: str, path: str) -> str:
    """Prepare a value for a table: a NULL array becomes empty, and a NULL element is an error."""
    if "ARRAY<" not in kind:
        return sql
    if inner := element(kind):
        each = f"_e{path.count('.')}"
        error = string(f"Array cannot have a null element; error in writing field {path}")
        checked = f"CASE WHEN {each} IS NULL THEN error({error}) ELSE {stored(each, inner, path)} END"
        return f"coalesce(list_transform({sql}, lambda {each}: {checked}), [])"
    changes = [
        f"{quote(name)} := {stored(f'({sql}).{quote(name)}', of, f'{path}.{name}')}"
        for name, of in members(kind)
        if name and "ARRAY<" in of
    ]
    return f"CASE WHEN {sql} IS NOT NULL THEN struct_update({sql}, {', '.join(changes)}) END" if changes else sql


def size(sql: str, kind: str, depth: int = 0) -> str:
    """Return an expression for the logical bytes of a value, as BigQuery counts them."""
    if inner := element(kind):
        return f"coalesce(list_sum(list_transform({sql}, lambda _e{depth}: {size(f'_e{depth}', inner, depth + 1)})), 0)"
    if fields := members(kind):
        sizes = (size(f"struct_extract_at({sql}, {i})", of, depth) for i, (_, of) in enumerate(fields, 1))
        return f"({' + '.join(sizes)})"
    if kind in ("STRING", "JSON", "BYTES"):
        return f"coalesce({'octet_length' if kind == 'BYTES' else 'strlen'}({sql}) + 2, 0)"
    return f"CASE WHEN {sql} IS NULL THEN 0 ELSE {WIDTHS.get(kind, 8)} END"


@functools.cache
def of_text(text: str) -> str:
    """Return the usual spelling of a type."""
    return of_node(parse(text))


def of_rows(description: list[Any]) -> list[tuple[str, str]]:
    """Return the names and types of a DuckDB result's columns."""
    return [(name, of_duckdb(kind)) for name, kind, *_ in description]


@functools.lru_cache(maxsize=5000)
def field(name: str, kind: str) -> Any:
    """Return a column in the REST API's form."""
    with _parser_lock:
        return types.field(name, _parser.sqltype(to_duckdb(kind)))


def no_rows(columns: Iterable[tuple[str, str]]) -> str:
    """Return a query that has these columns and no rows."""
    return (
        f"SELECT {', '.join(f'CAST(NULL AS {to_duckdb(kind)}) AS {quote(name)}' for name, kind in columns)} WHERE false"
    )
