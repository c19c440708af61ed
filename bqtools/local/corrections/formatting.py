"""FORMAT with %t and %T, TYPEOF with GoogleSQL's names, and string literals decoded once."""

import functools
import math
import re
from typing import Any

from local_bigquery.sql.dialect import BigQueryDialect
from local_bigquery.sql.rules import NODE_RULES, strings
from sqlglot import TokenType, exp

from bqtools.local import plans, python_functions, types
from bqtools.local.corrections import json_text, offline
from bqtools.local.python_functions import Value
from bqtools.local.scope import Scope
from bqtools.local.types import Node

SPECIFIER = re.compile(r"%([-+ #0']*)(\d*(?:\.\d+)?)(.?)", re.DOTALL)
ESCAPES = {"\\": "\\\\", "\n": "\\n", "\r": "\\r", "\t": "\\t"}


def _escape(text: str, quote: str = "", limit: int = 0x110000) -> str:
    escapes = ESCAPES | {quote: f"\\{quote}"}
    return "".join(
        escapes.get(c) or (c if 32 <= ord(c) < limit and ord(c) != 127 else f"\\x{ord(c):02x}") for c in text
    )


def _quote(text: str, limit: int = 0x110000) -> str:
    quote = "'" if '"' in text and "'" not in text else '"'
    return quote + _escape(text, quote, limit) + quote


def _scalar(value: Value, literal: bool) -> str:
    data, kind = value
    if kind == "STRING":
        return _quote(data) if literal else str(data)
    if kind == "BYTES":
        text = value.bytes.decode("latin-1")
        return "b" + _quote(text, 127) if literal else _escape(text, limit=127)
    if kind in ("INT64", "BOOL"):
        return str(data).lower()
    if kind == "FLOAT64":
        return f'CAST("{data}" AS FLOAT64)' if literal and not math.isfinite(data) else repr(float(data))
    text = json_text.write(value) if kind == "JSON" else json_text.number(data) if "NUMERIC" in kind else str(data)
    return f"{kind} {_quote(text)}" if literal else text


def _show(value: Value, literal: bool) -> str:
    if value.data is None:
        return "NULL"
    if not value.type.startswith(("ARRAY", "STRUCT")):
        return _scalar(value, literal)
    parts = [_show(part, literal) for part in value.parts]
    if value.type.startswith("ARRAY"):
        return f"[{', '.join(parts)}]"
    return f"{'STRUCT' if literal and len(parts) < 2 else ''}({', '.join(parts)})"


def _format(template: Value, *arguments: Value) -> str | None:
    wanted = [match for match in SPECIFIER.finditer(template.data) if match[3] != "%"]
    if len(wanted) != len(arguments):
        word = "few" if len(wanted) > len(arguments) else "many"
        raise ValueError(f'Too {word} arguments to FORMAT for pattern "{template.data}"')
    if any(value.data is None and match[3] not in "tT" for match, value in zip(wanted, arguments, strict=True)):
        return None
    remaining = iter(arguments)

    def convert(match: re.Match[str]) -> str:
        flags, size, letter = match.groups()
        if letter == "%":
            return "%"
        value = next(remaining)
        if letter in "stTpP":
            return f"%{flags}{size}s" % _show(value, letter == "T")
        if "'" in flags:
            width, _, precision = size.partition(".")
            return format(value.data, f"{width},{f'.{precision}' if precision else ''}{letter.replace('i', 'd')}")
        return str(match[0] % value.data)

    return SPECIFIER.sub(convert, template.data)


def _concatenation(node: Node) -> Node:
    """Return a FORMAT that has only %s and %d as a concatenation, which is quicker."""
    if not (isinstance(node.this, exp.Literal) and node.this.is_string):
        return None
    texts = re.split("%[sd]", node.this.name)
    if len(texts) != len(node.expressions) + 1 or any("%" in text for text in texts):
        return None
    parts: list[Node] = [exp.Literal.string(texts[0])]
    for argument, text in zip(node.expressions, texts[1:], strict=True):
        parts += [exp.Cast(this=argument, to=types.parse("STRING").copy()), exp.Literal.string(text)]
    return plans.typed(functools.reduce(lambda left, right: exp.DPipe(this=left, expression=right), parts), "STRING")


def _calls(tree: Node, scope: Scope) -> None:
    for node in reversed(list(tree.find_all(exp.Format, exp.Typeof))):
        if isinstance(node, exp.Typeof):
            name = exp.Anonymous(this="_type_name", expressions=[exp.Anonymous(this="typeof", expressions=[node.this])])
            node.replace(plans.typed(name, "STRING"))
        elif not isinstance(node.parent, exp.SafeFunc) and (joined := _concatenation(node)):
            node.replace(joined)
        else:
            python_functions.replace(node, "format", [node.this, *node.expressions], "STRING")


def _raw_string(parser: Any, token: Any) -> Node:
    return parser.expression(exp.Literal(this=token.text, is_string=True), token)


def install() -> None:
    offline.add_function(
        "_apply", python_functions.apply, ["VARCHAR", "BOOLEAN", "VARCHAR", "VARCHAR", "BOOLEAN"], "VARCHAR"
    )
    offline.add_function("_type_name", lambda name: types.of_typeof(name), ["VARCHAR"], "VARCHAR")
    offline.MACROS.append(python_functions.MACRO)
    python_functions.FUNCTIONS["format"] = _format, True
    plans.SOURCE_RULES.append(_calls)
    NODE_RULES.remove(strings.string_escapes)
    parser = BigQueryDialect.Parser
    parser.PRIMARY_PARSERS = {**parser.PRIMARY_PARSERS, TokenType.RAW_STRING: _raw_string}
