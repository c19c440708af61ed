"""Run a query on ZetaSQL's reference evaluator, as a second opinion on the embedded engine."""

import json
import re
from collections.abc import Iterable
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from fnmatch import fnmatchcase

from zetasql.wasi._pb2.zetasql.public.type_pb2 import TypeKind

from bqtools.sql.routine import Routine, callees_first
from tests.support.sandbox import Sandbox
from tests.support.zetasql.catalog import Catalog, analyzer_options, routine_of, type_of
from tests.support.zetasql.service import call, messages

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_LEGACY_NAMES = {"INTEGER": "INT64", "FLOAT": "FLOAT64", "BOOLEAN": "BOOL"}
# A DATETIME's fields, each with its shift and its width in bits.
_DATETIME_BITS = {
    "year": (26, 14),
    "month": (22, 4),
    "day": (17, 5),
    "hour": (12, 5),
    "minute": (6, 6),
    "second": (0, 6),
}


def evaluate(bq: Sandbox, sql: str, routines: Iterable[Routine] = ()) -> list[dict]:
    """The rows of a query, as `bq.query` would give them, at a few hundred input rows a second.

    Tables, wildcards and routines must be named as `project.dataset.name`, in one pair of backticks. The tables'
    rows are fetched from the sandbox. Of `routines`, only those that the query reaches are used.
    """
    text, called = sql, []
    for routine in reversed(callees_first(routines)):
        if f"`{routine.id}`(" in text:
            called.insert(0, routine)
            text += routine.ddl
    if re.search(r"(?i)NET\.REG_DOMAIN", text):
        raise ValueError("ZetaSQL never returns from NET.REG_DOMAIN: replace it for this comparison")

    catalog, request = Catalog(), messages.EvaluateQueryRequest(sql=sql, options=analyzer_options())
    for name in set(re.findall(rf"`({re.escape(bq.project)}\.\w+\.[^`.]+)`(?!\()", text)):
        columns, rows = _read(bq, name)
        if columns:
            catalog.add_table([name], columns)
            for row in rows:
                cells = [_encode(row.get(column), type_of(kind)) for column, kind in columns.items()]
                request.table_content[name].table_data.row.add(cell=cells)
            request.table_content[name].table_data.SetInParent()
    for routine in called:
        catalog.add_routine([str(routine.id)], routine_of(catalog.analyze(routine.ddl), with_body=True))
    request.simple_catalog.CopyFrom(catalog.proto)
    request.options.ClearField("system_variables")
    request.options.enabled_rewrites.extend(
        f"REWRITE_{name}" for name in ("INLINE_SQL_FUNCTIONS", "BUILTIN_FUNCTION_INLINER", "WITH_EXPR", "UNPIVOT")
    )
    response = call("EvaluateQuery", request)
    columns = response.prepared.columns
    return [
        {column.name: _decode(cell, column.type) for column, cell in zip(columns, row.cell, strict=True)}
        for row in response.content.table_data.row
    ]


def _read(bq, name):
    """The columns and rows of a table, or of a wildcard, which has the columns of its newest table."""
    dataset, _, pattern = name.rpartition(".")
    listed = [table for table in bq.client.list_tables(dataset) if fnmatchcase(table.table_id, pattern)]
    columns, rows = {}, []
    for table in sorted((bq.client.get_table(table.reference) for table in listed), key=lambda table: table.created):
        columns = {field.name: _type_text(field) for field in table.schema}
        suffix = table.table_id[len(pattern) - 1 :]
        rows += [{**row, "_TABLE_SUFFIX": suffix} for row in bq.client.list_rows(table)]
    return columns | ({"_TABLE_SUFFIX": "STRING"} if name.endswith("*") else {}), rows


def _type_text(field) -> str:
    text = _LEGACY_NAMES.get(field.field_type, field.field_type)
    if field.fields:
        text = f"STRUCT<{', '.join(f'`{child.name}` {_type_text(child)}' for child in field.fields)}>"
    return f"ARRAY<{text}>" if field.mode == "REPEATED" else text


def _kind(type_) -> str:
    return TypeKind.Name(type_.type_kind).removeprefix("TYPE_").lower()


def _encode(value, type_) -> dict:
    if value is None:
        return {}
    match kind := _kind(type_):
        case "array":
            value = {"element": [_encode(item, type_.array_type.element_type) for item in value]}
        case "struct":
            value = {"field": [_encode(value.get(f.field_name), f.field_type) for f in type_.struct_type.field]}
        case "date":
            value = (value - _EPOCH.date()).days
        case "timestamp":
            value = {"seconds": (value - _EPOCH) // timedelta(seconds=1), "nanos": value.microsecond * 1000}
        case "datetime":
            bits = sum(getattr(value, field) << shift for field, (shift, _) in _DATETIME_BITS.items())
            value = {"bit_field_datetime_seconds": bits, "nanos": value.microsecond * 1000}
        case "numeric":
            value = int(value.scaleb(9)).to_bytes(16, "little", signed=True)
        case "json":
            value = json.dumps(value)
    return {f"{kind}_value": value}


def _decode(cell, type_):
    kind = _kind(type_)
    value = getattr(cell, f"{kind}_value")
    if kind == "array":  # The client shows a NULL array as an empty one.
        return [_decode(item, type_.array_type.element_type) for item in value.element]
    if not cell.HasField(f"{kind}_value"):
        return None
    match kind:
        case "struct":
            fields = zip(type_.struct_type.field, value.field, strict=True)
            return {field.field_name: _decode(item, field.field_type) for field, item in fields}
        case "date":
            return date(1970, 1, 1) + timedelta(days=value)
        case "timestamp":
            return value.ToDatetime(UTC)
        case "datetime":
            bits = value.bit_field_datetime_seconds
            fields = {field: (bits >> shift) % 2**width for field, (shift, width) in _DATETIME_BITS.items()}
            return datetime(**fields, microsecond=value.nanos // 1000)
        case "numeric":
            return Decimal(int.from_bytes(value, "little", signed=True)).scaleb(-9)
        case "json":
            return json.loads(value)
    return value
