"""`{{variables}}` and `${fields}` inside the text that actions hold."""

import re
from collections.abc import Mapping
from typing import Any

from bqtools.files.actions.paths import parse_path
from bqtools.files.actions.pipeline import Pipeline
from bqtools.sql import literal

VARIABLE = r"\{\{\s*([\w.-]+)\s*\}\}"
_OBJECT_NAME = "msg|message_content.object_name"


def variable(name: str, variables: Mapping[str, Any]) -> Any:
    if name not in variables:
        known = ", ".join(sorted(variables)) or "none"
        raise ValueError(f"the variable {name!r} is not set: add it under `variables` (those set: {known})")
    return variables[name]


def fill_variables(text: str, variables: Mapping[str, Any]) -> str:
    def fill(match: re.Match[str]) -> str:
        value = variable(match[1], variables)
        return str(value).lower() if isinstance(value, bool) else str(value)

    return re.sub(VARIABLE, fill, text)


def template_sql(text: str, pipeline: Pipeline) -> str:
    """A STRING expression. What a variable or a field holds is never expanded again."""
    variables = pipeline.context.variables
    pieces = []
    for i, piece in enumerate(re.split(r"\$\{((?:\{\{[^{}]*\}\}|[^{}])*)\}", text)):
        if i % 2 == 0:
            pieces += [literal(fill_variables(piece, variables))] if piece else []
            continue
        name, has_default, default = piece.partition("||")
        if name.startswith("msg|") and name != _OBJECT_NAME:
            raise ValueError(f"${{{name}}} is not known: the only such value is ${{{_OBJECT_NAME}}}")
        path = parse_path("@object_name" if name == _OBJECT_NAME else name.strip())
        value = pipeline.values.convert(pipeline.peek(path), "str")
        pieces.append(f"COALESCE({value}, {literal(fill_variables(default, variables))})" if has_default else value)
    return " || ".join(pieces) or "''"
