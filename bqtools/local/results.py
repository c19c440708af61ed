"""Query results in the REST API's form."""

import base64
import json
import math
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from local_bigquery.engine import results
from local_bigquery.errors import BigQueryError

from bqtools.local import types

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def _scalar(value: Any, kind: str, micros: bool) -> str:
    match kind:
        case "BOOLEAN":
            return "true" if value else "false"
        case "INTEGER" if not -(2**63) <= value < 2**63:
            raise BigQueryError("invalidQuery", f"int64 overflow: {value}")
        case "BYTES":
            return base64.b64encode(value).decode()
        case "FLOAT" if not math.isfinite(value):
            return json.dumps(value)
        case "NUMERIC" | "BIGNUMERIC":
            return f"{value:f}".rstrip("0").rstrip(".") if "." in f"{value:f}" else f"{value:f}"
        case "TIMESTAMP":
            return str((value - EPOCH) // timedelta(microseconds=1) if micros else value.timestamp())
        case "DATETIME":
            return str(value.isoformat())
        case "INTERVAL":
            return f"0-0 {value.days} {value - timedelta(value.days)}"
        case "JSON":
            return json.dumps(json.loads(value), separators=(",", ":"), sort_keys=True, ensure_ascii=False)
    return str(value)


def _cell(value: Any, field: Any, micros: bool, is_element: bool = False) -> dict[str, Any]:
    if field.mode == "REPEATED" and not is_element:
        if value and None in value:
            raise BigQueryError(
                "invalidQuery", f"Array cannot have a null element; error in writing field {field.name}"
            )
        return {"v": [_cell(item, field, micros, True) for item in value or []]}
    if value is None:
        return {"v": None}
    if field.type == "RANGE":
        bounds = ["UNBOUNDED" if b is None else _scalar(b, field.rangeElementType.type, micros) for b in value.values()]
        return {"v": f"[{', '.join(bounds)})"}
    if field.fields:
        return {"v": _row(value.values() if isinstance(value, dict) else value, field.fields, micros)}
    return {"v": _scalar(value, field.type, micros)}


def _row(values: Any, fields: list[Any], micros: bool) -> dict[str, Any]:
    return {"f": [_cell(value, field, micros) for value, field in zip(values, fields, strict=True)]}


def schema(columns: list[tuple[str, str]]) -> list[Any]:
    names = results.unique([name for name, _ in columns])
    return [types.field(name, kind) for name, (_, kind) in zip(names, columns, strict=True)]


@dataclass
class Result:
    fields: list[Any]
    rows: list[tuple[Any, ...]]

    def __post_init__(self) -> None:
        self._encoded = self._encode(micros=True)

    def _encode(self, micros: bool) -> list[str]:
        return [json.dumps(_row(row, self.fields, micros)) for row in self.rows]

    def page(self, limit: int | None, start: int, micros: bool) -> Any:
        rows = self._encoded if micros else self._encode(micros)
        end = start + (results.DEFAULT_PAGE_SIZE if limit is None else limit)
        return results.Page(rows[start:end], len(rows), str(end) if end < len(rows) else None)
