"""TO_JSON, TO_JSON_STRING and PARSE_JSON, with BigQuery's encodings and its sorted keys."""

import base64
import json
import math
from typing import Any

from sqlglot import exp

from bqtools.local import plans, python_functions, types
from bqtools.local.python_functions import Value
from bqtools.local.scope import Scope
from bqtools.local.types import Node

EXACT_INTEGERS = 2**53
dump = json.JSONEncoder(separators=(",", ":"), sort_keys=True, ensure_ascii=False, default=float).encode


def number(data: Any) -> str:
    text = f"{data:f}" if not isinstance(data, int | str) else str(data)
    return text.rstrip("0").rstrip(".") if "." in text else text


def write(value: Value, quote_wide: bool = False) -> str:
    """Return a value as JSON text. Struct fields keep their order."""
    data, kind = value
    if data is None:
        return "null"
    if kind.startswith("ARRAY"):
        return f"[{','.join(write(part, quote_wide) for part in value.parts)}]"
    if fields := types.members(kind):
        pairs = zip(fields, value.parts, strict=True)
        return "{" + ",".join(f"{dump(name)}:{write(part, quote_wide)}" for (name, _), part in pairs) + "}"
    if kind == "FLOAT64":
        return repr(float(data)).removesuffix(".0") if math.isfinite(data) else f'"{dump(data)}"'
    if kind in ("INT64", "NUMERIC", "BIGNUMERIC"):
        text = number(data)
        return f'"{text}"' if quote_wide and ("." in text or abs(int(text)) > EXACT_INTEGERS) else text
    if kind in ("TIMESTAMP", "DATETIME"):
        return dump(data.replace(" ", "T").replace("+00", "Z"))
    return dump(base64.b64encode(value.bytes).decode() if kind == "BYTES" else data)


def plain(value: Value) -> Any:
    """Return a value as the Python form of its JSON."""
    return value.data if value.type in ("JSON", "STRING") else json.loads(write(value))


def _to_json_string(value: Value, pretty: Value | None = None) -> str:
    text = write(value, quote_wide=True)
    return json.dumps(json.loads(text), indent=2, ensure_ascii=False) if pretty and pretty.data else text


def _to_json(value: Value, quote_wide: Value | None = None) -> str:
    return dump(json.loads(write(value, bool(quote_wide and quote_wide.data))))


def _parse_json(text: Value, mode: Value | None = None) -> str:
    def integer(digits: str) -> int | float:
        if -(2**63) <= int(digits) < 2**64:
            return int(digits)
        if mode and mode.data == "round":
            return float(digits)
        raise ValueError("Invalid input to PARSE_JSON: number cannot be stored without loss of precision")

    def finite(digits: str) -> float:
        if not math.isfinite(float(digits)):
            raise ValueError(f"Invalid input to PARSE_JSON: {digits} is not a number that JSON can hold")
        return float(digits)

    hooks: dict[str, Any] = {"parse_int": integer, "parse_float": finite, "parse_constant": finite}
    try:
        return dump(json.loads(text.data, object_pairs_hook=lambda pairs: dict(reversed(pairs)), **hooks))
    except json.JSONDecodeError as error:
        raise ValueError(f"Invalid input: syntax error while parsing value - {error}") from None


FUNCTIONS = {
    "to_json_string": (_to_json_string, False, "STRING"),
    "to_json": (_to_json, False, "JSON"),
    "parse_json": (_parse_json, True, "JSON"),
}


def _calls(tree: Node, scope: Scope) -> None:
    for node in reversed(list(tree.find_all(exp.Anonymous))):
        if (name := node.name.removeprefix("bq.main.")) in FUNCTIONS:
            arguments = [given.expression if isinstance(given, exp.Kwarg) else given for given in node.expressions]
            python_functions.replace(node, name, arguments, FUNCTIONS[name][2])


def install() -> None:
    python_functions.FUNCTIONS |= {name: (function, strict) for name, (function, strict, _) in FUNCTIONS.items()}
    plans.SOURCE_RULES.append(_calls)
