"""Building, changing and reading JSON values."""

import json
import re
from collections.abc import Iterator
from typing import Any

from local_bigquery.sql.dialect import BigQueryDialect, macro
from local_bigquery.sql.rules import NODE_RULES, typing
from local_bigquery.sql.rules import json as json_rules
from sqlglot import exp

from bqtools.local import plans, python_functions
from bqtools.local.corrections import offline
from bqtools.local.corrections.json_text import dump, plain
from bqtools.local.python_functions import Value
from bqtools.local.scope import Scope
from bqtools.local.types import Node

STEP = re.compile(r'\."((?:[^"\\]|\\.)*)"|\.([^.\["]+)|\[\s*(\d+)\s*\]')
MACROS = """
CREATE MACRO _json_at(j, k) AS list_transform([row(j, k)], lambda _p: CASE
    WHEN json_type(_p[1]) = (CASE typeof(_p[2]) WHEN 'VARCHAR' THEN 'OBJECT' ELSE 'ARRAY' END)
    THEN json_extract(_p[1], '/' || replace(replace(CAST(_p[2] AS VARCHAR), '~', '~0'), '/', '~1'))
END)[1];
CREATE MACRO _json_array(j) AS list_transform(
    [j], lambda _j: CASE WHEN json_type(_j) = 'ARRAY' THEN json_extract(_j, '$[*]') END
)[1];
CREATE MACRO _json_value(j, path) AS json_extract_string(json_value(j, path), '$');
CREATE MACRO _json_values(j) AS list_transform(bq.main._json_array(j), lambda _v: json_extract_string(_v, '$'));
"""


def _steps(path: str) -> list[str | int]:
    if not path.startswith("$") or STEP.sub("", path[1:]):
        raise ValueError(f"Invalid JSONPath: {path}")
    found = STEP.finditer(path[1:])
    return [int(m[3]) if m[3] else m[2] or re.sub(r"\\(.)", r"\1", m[1]) for m in found]


def _put(data: Any, steps: list[str | int], value: Any, create: bool) -> Any:
    if not steps:
        return value
    key, *rest = steps
    if data is None and create:
        data = {} if isinstance(key, str) else []
    if isinstance(key, str) and isinstance(data, dict) and (create or key in data):
        data[key] = _put(data.get(key), rest, value, create)
    elif isinstance(key, int) and isinstance(data, list) and (create or key < len(data)):
        data += [None] * (key + 1 - len(data))
        data[key] = _put(data[key], rest, value, create)
    return data


def _set(document: Value, create: Value, *pairs: Value) -> str:
    data = document.data
    for path, value in zip(pairs[::2], pairs[1::2], strict=True):
        if path.data is not None and create.data is not None:
            data = _put(data, _steps(path.data), plain(value), create.data)
    return dump(data)


def _get(data: Any, key: str | int) -> Any:
    if isinstance(key, int):
        return data[key] if isinstance(data, list) and key < len(data) else None
    return data.get(key) if isinstance(data, dict) else None


def _remove(document: Value, *paths: Value) -> str:
    for path in filter(None, (path.data for path in paths)):
        *way, last = _steps(path)
        parent = document.data
        for key in way:
            parent = _get(parent, key)
        if isinstance(parent, dict):
            parent.pop(last, None)
        elif isinstance(parent, list) and isinstance(last, int):
            del parent[last : last + 1]
    return dump(document.data)


def _strip_nulls(document: Value, arrays: Value, empty: Value, path: Value = Value("$", "STRING")) -> str:  # noqa: B008
    def is_kept(data: Any) -> bool:
        return data is not None and not (empty.data and (data == {} or (data == [] and arrays.data)))

    def strip(data: Any) -> Any:
        if isinstance(data, dict):
            return {key: kept for key, item in data.items() if is_kept(kept := strip(item))}
        if isinstance(data, list):
            return [kept for kept in map(strip, data) if is_kept(kept) or not arrays.data]
        return data

    target, steps = document.data, _steps(path.data)
    for key in steps:
        target = _get(target, key)
    stripped = strip(target)
    return dump(_put(document.data, steps, stripped if is_kept(stripped) else None, create=False))


def _keys(document: Value, mode: Value, depth: Value | None = None) -> str:
    def walk(data: Any, prefix: str, level: int, in_array: bool = False) -> Iterator[str]:
        if isinstance(data, list) and (mode.data == "lax recursive" or (mode.data == "lax" and not in_array)):
            for item in data:
                yield from walk(item, prefix, level, in_array=True)
        elif isinstance(data, dict) and (not depth or depth.data is None or level <= depth.data):
            for key, item in data.items():
                path = prefix + (json.dumps(key, ensure_ascii=False) if re.search(r'[.\[\]"\\]|^$', key) else key)
                yield path
                yield from walk(item, f"{path}.", level + 1)

    return dump(sorted(set(walk(document.data, "", 1))))


def _object(*arguments: Value) -> str:
    by_arrays = arguments and arguments[0].type.startswith("ARRAY")
    keys, values = (arguments[0].parts, arguments[1].parts) if by_arrays else (arguments[::2], arguments[1::2])
    if len(keys) != len(values) or any(key.data is None for key in keys):
        raise ValueError("Invalid input to JSON_OBJECT: every value needs one key, and a key cannot be NULL")
    return dump({key.data: plain(value) for key, value in reversed(list(zip(keys, values, strict=True)))})


FUNCTIONS: dict[str, tuple[Any, dict[str, Any], str]] = {
    "json_set": (_set, {"create_if_missing": True}, "JSON"),
    "json_remove": (_remove, {}, "JSON"),
    "json_strip_nulls": (_strip_nulls, {"include_arrays": True, "remove_empty": False}, "JSON"),
    "json_keys": (_keys, {"mode": "strict"}, "ARRAY<STRING>"),
    "json_object": (_object, {}, "JSON"),
    "json_array": (lambda *values: dump([plain(value) for value in values]), {}, "JSON"),
}
"""Each function, its named arguments (which it takes after the first) with their defaults, and what it returns."""


def _calls(tree: Node, scope: Scope) -> None:
    for node in reversed(list(tree.find_all(exp.Anonymous))):
        if (name := node.name.removeprefix("bq.main.").lower()) not in FUNCTIONS:
            continue
        function, defaults, returns = FUNCTIONS[name]
        named = {
            given.this.name.lower(): given.expression for given in node.expressions if isinstance(given, exp.Kwarg)
        }
        given = [given for given in node.expressions if not isinstance(given, exp.Kwarg)]
        options = [named.pop(key, exp.convert(default)) for key, default in defaults.items()]
        if given:
            python_functions.replace(node, name, [given[0], *options, *given[1:], *named.values()], returns)
        else:
            node.replace(plans.typed(exp.Literal.string(function()), "JSON"))


def _reads(node: Node, scope: Scope) -> Node:
    """Invalid text, and a value that is not an array where one is asked for, give NULL."""
    if isinstance(node, exp.Bracket) and node.args.get("offset") is None:
        is_json = node.meta.get("on_json") or typing.kind(node.this) == exp.DataType.Type.JSON
        return plans.typed(macro("_json_at", node.this, *node.expressions), "JSON") if is_json else node
    if not isinstance(node, exp.JSONExtract | exp.JSONExtractScalar | exp.JSONExtractArray | exp.JSONValueArray):
        return node
    is_text = typing.kind(node.this) in typing.TEXT
    document, path = exp.TryCast(this=node.this, to=exp.DataType.build("JSON")), node.expression or exp.convert("$")
    if isinstance(node, exp.JSONExtractScalar):
        return plans.typed(macro("_json_value", document, path), "STRING")
    found = exp.Anonymous(this="json_extract", expressions=[document, path])
    if isinstance(node, exp.JSONValueArray):
        return macro("_json_values", found)
    if isinstance(node, exp.JSONExtractArray):
        return plans.typed(macro("_json_array", found), "ARRAY<STRING>" if is_text else "ARRAY<JSON>")
    if is_text:
        return plans.typed(exp.Nullif(this=plans.typed(found, "STRING"), expression=exp.convert("null")), "STRING")
    return plans.typed(found, "JSON")


def install() -> None:
    parser, builders = BigQueryDialect.Parser, ("JSON_OBJECT", "JSON_ARRAY")
    parser.FUNCTION_PARSERS = {name: parse for name, parse in parser.FUNCTION_PARSERS.items() if name not in builders}
    parser.FUNCTIONS = {name: build for name, build in parser.FUNCTIONS.items() if name not in builders}
    python_functions.FUNCTIONS |= {name: (entry[0], name.upper() not in builders) for name, entry in FUNCTIONS.items()}
    offline.MACROS.append(MACROS)
    plans.SOURCE_RULES.append(_calls)
    NODE_RULES[NODE_RULES.index(typing.json_subscript)] = _reads
    NODE_RULES.remove(json_rules.string_input)
