"""Values: from yaml to Python by their column's type, and from Python to SQL."""

import base64
import json
import re
from collections.abc import Callable
from datetime import UTC, date, datetime, time
from decimal import Decimal
from typing import Any
from zoneinfo import ZoneInfo

from bqtools.errors import ConfigError
from bqtools.sql import identifier, literal
from bqtools.testing.shapes import Shape
from bqtools.testing.written import Items, Keys, Scalar, Written, as_items, as_keys, is_null
from bqtools.text import nearest

# A number with a leading zero is a code, and one too long for INT64 is an id.
_LOOKS = {
    "BOOL": r"(?i)true|false",
    "INT64": r"-?(0|[1-9]\d{0,18})",
    "FLOAT64": r"(?i)-?((0|[1-9]\d*)?\.\d+(e[+-]?\d+)?|(0|[1-9]\d*)e[+-]?\d+|\.inf)|\.nan",
    "DATE": r"\d{4}-\d\d?-\d\d?",
    "TIMESTAMP": r"\d{4}-\d\d?-\d\d?[T ]\d\d?:\d\d.*",
    "TIME": r"\d\d:\d\d:\d\d(\.\d+)?",
}
_EXAMPLES = {
    "BOOL": "true or false",
    "INT64": "a whole number, such as 1200",
    "DATE": "a date, such as 2026-01-31",
    "DATETIME": "a time with no zone, such as 2026-01-31 14:00:00",
    "TIMESTAMP": "a time, such as 2026-01-31 14:00:00+02:00",
    "TIME": "a time of day, such as 14:00:00",
    "BYTES": "text, or base64 after !!binary",
    "JSON": "valid JSON, or keys with values",
}


def look_of(text: str) -> str:
    """The type that text suggests when it has no quotes."""
    kind = next((kind for kind, pattern in _LOOKS.items() if re.fullmatch(pattern, text, re.ASCII)), "STRING")
    return "STRING" if kind == "INT64" and not -(2**63) <= int(text) < 2**63 else kind


def json_value(value: Written) -> Any:
    if isinstance(value, Keys):
        return {key: json_value(each) for key, each in value.values.items()}
    if isinstance(value, Items):
        return [json_value(each) for each in value.items]
    if value.is_null:
        return None
    kind = "STRING" if value.is_quoted else look_of(value.text)
    return _READERS[kind](value.text) if kind in ("BOOL", "INT64", "FLOAT64") else value.text


def no_such_member(keys: Keys, name: str, shape: Shape) -> ConfigError:
    hint = nearest(name, [column.name for column in shape.columns])
    return keys.places[name].error(f"{shape.name} has no `{name}`. {hint}")


def converted(value: Written | None, shape: Shape) -> Any:
    """A struct is a dict with every member, by its name. BigQuery stores a NULL array as an empty one."""
    if value is None or is_null(value):
        return [] if shape.kind == "ARRAY" else None
    if shape.kind == "ARRAY":
        items = as_items(value, f"a list, since `{shape.name}` is an ARRAY")
        if any(map(is_null, items)):
            raise value.place.error(f"`{shape.name}` holds a null, which no array in a table can")
        return [converted(item, shape.element) for item in items]
    if shape.kind == "STRUCT":
        return _struct(as_keys(value, f"keys with values, since `{shape.name}` is a STRUCT"), shape)
    if isinstance(value, Scalar):
        return _scalar(value, shape)
    if shape.kind not in ("JSON", "STRING"):
        raise value.place.error(f"expected a single value, since `{shape.name}` is {shape.kind}")
    return json_value(value) if shape.kind == "JSON" else json.dumps(json_value(value), ensure_ascii=False)


def _struct(keys: Keys, shape: Shape) -> dict[str, Any]:
    values: dict[str, Written] = {}
    for name, value in keys.values.items():
        if name.lower() not in shape.members:
            raise no_such_member(keys, name, shape)
        if values.setdefault(name.lower(), value) is not value:
            raise keys.places[name].error(f"`{name}` is given twice: capitals make no difference to a name")
    return {member.name: converted(values.get(key), member) for key, member in shape.members.items()}


def _scalar(value: Scalar, shape: Shape) -> Any:
    kind = str(shape.kind)
    try:
        if kind == "BYTES":
            return (
                base64.b64decode("".join(value.text.split()), validate=True) if value.is_base64 else value.text.encode()
            )
        if kind == "JSON":
            return json.loads(value.text) if value.text.lstrip().startswith(("{", "[")) else json_value(value)
        return _READERS[kind](value.text.strip()) if kind in _READERS else value.text
    except (ValueError, ArithmeticError, LookupError, OSError):
        example = _EXAMPLES.get(kind, "a number, such as 1200.5")
        raise value.place.error(f"`{shape.name}` is {kind}, which {value.text!r} is not: write {example}") from None


def _decimal(text: str) -> Decimal:
    if not (number := Decimal(text)).is_finite():
        raise ValueError(text)
    return number


def _integer(text: str) -> int:
    number = _decimal(text)
    if not -(2**63) <= number < 2**63 or number != int(number):
        raise ValueError(text)
    return int(number)


def _padded(text: str) -> str:
    """BigQuery takes a month, day or hour of one digit."""
    return re.sub(r"(?<![\d.+:])\d(?=[-T :]|$)", r"0\g<0>", text)


def _datetime(text: str) -> datetime:
    if (moment := datetime.fromisoformat(_padded(text))).tzinfo:
        raise ValueError(text)
    return moment


def _timestamp(text: str) -> datetime:
    written, _, zone = text.rpartition(" ")
    if written and zone[0].isalpha() and zone != "Z":
        return _datetime(written).replace(tzinfo=ZoneInfo(zone)).astimezone(UTC)
    moment = datetime.fromisoformat(_padded(text))
    return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC)


_READERS: dict[str, Callable[[str], Any]] = {
    "BOOL": lambda text: {"true": True, "false": False}[text.lower()],
    "INT64": _integer,
    "NUMERIC": _decimal,
    "BIGNUMERIC": _decimal,
    "FLOAT64": lambda text: float(re.sub(r"(?i)\.(?=inf|nan)", "", text)),
    "DATE": lambda text: date.fromisoformat(_padded(text)),
    "DATETIME": _datetime,
    "TIMESTAMP": _timestamp,
    "TIME": lambda text: time.fromisoformat(_padded(text)),
}


def sql_of(value: Any, shape: Shape) -> str:
    """An expression of exactly the shape's type."""
    if value is None:
        return f"CAST(NULL AS {shape.sql})"
    match shape.kind:
        case "ARRAY":
            return f"[{', '.join(sql_of(each, shape.element) for each in value)}]" if value else f"{shape.sql}[]"
        case "STRUCT":
            members = (f"{sql_of(value[each.name], each)} AS {identifier(each.name)}" for each in shape.columns)
            return f"STRUCT({', '.join(members)})"
        case "STRING" | "BOOL" | "INT64" | "DATE":
            return literal(value)
        case "BYTES":
            return f"FROM_HEX({literal(value.hex())})"
        case "JSON":
            return f"JSON {literal(json.dumps(value, ensure_ascii=False))}"
        case "INTERVAL":
            return f"INTERVAL {literal(value)} YEAR TO SECOND"
        case "RANGE<DATE>" | "RANGE<DATETIME>" | "RANGE<TIMESTAMP>":
            return f"{shape.kind} {literal(value)}"
    text = f"{value:f}" if isinstance(value, Decimal) else str(value)
    return f"CAST({literal(text)} AS {shape.kind})"
