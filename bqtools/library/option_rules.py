"""The option models as rules that SQL can apply, so that `run_flow` and the project file refuse the same values."""

import re
from dataclasses import dataclass
from functools import cache
from typing import Any

from bqtools.library.days import DAY_FORMS, RELATIVE_PATTERN
from bqtools.library.options import MODE_OF, DestinationTableOptions, ExecutionOptions

_TEXT = r'"(?:[^"\\]|\\.)*"'
_SCALARS = {
    "boolean": ("true|false", "true or false", "BOOL"),
    "integer": (r"-?\d+", "a whole number", "INT64"),
    "number": (r"-?[\d.eE+-]+", "a number", "FLOAT64"),
    "string": (_TEXT, "text", "STRING"),
    "id": (_TEXT, "an id such as project.dataset.name", "STRING"),
    "date": (rf'"\d{{4}}-\d\d-\d\d"|"\d{{8}}"|\d{{8}}|(?i:"(?:{RELATIVE_PATTERN})")', DAY_FORMS, "DATE"),
    "date-time": (_TEXT, "a timestamp such as 2030-01-31T12:00:00Z", "TIMESTAMP"),
    "time-zone": (_TEXT, "a time zone such as Europe/Helsinki", "STRING"),
}


@dataclass(frozen=True)
class Rule:
    key: str
    pattern: str
    """Matches the value as TO_JSON_STRING writes it."""
    allowed: str
    """What the value may be, in words."""
    sql_type: str
    """The type of a scalar value; JSON for a list or a map."""
    format: str
    """`enum`, or the JSON Schema format that needs more than a pattern."""
    minimum: float
    maximum: float
    default: Any
    mode: str
    """The only execution mode that takes the option, if there is one."""


def _shape(schema: dict[str, Any], definitions: dict[str, Any]) -> tuple[str, str, str]:
    """The pattern, the words and the SQL type of a JSON Schema."""
    if "$ref" in schema:
        return _shape(definitions[schema["$ref"].rpartition("/")[2]], definitions)
    if "anyOf" in schema:
        shapes = [_shape(choice, definitions) for choice in schema["anyOf"]]
        return "|".join(shape[0] for shape in shapes), " or ".join(shape[1] for shape in shapes), "JSON"
    if "enum" in schema:
        return f'(?i:"(?:{"|".join(schema["enum"])})")', f"one of {', '.join(schema['enum'])}", "STRING"
    if schema["type"] == "array":
        item, words, _ = _shape(schema["items"], definitions)
        more = f"{{0,{schema['maxItems'] - 1}}}" if "maxItems" in schema else "*"
        optional = "" if schema.get("minItems") else "?"
        size = f" of at most {schema['maxItems']}" if "maxItems" in schema else ""
        return rf"\[(?:(?:{item})(?:,(?:{item})){more}){optional}\]", f"a list{size}, each {words}", "JSON"
    if schema["type"] == "object":
        fields = {key: _shape(value, definitions) for key, value in schema.get("properties", {}).items()}
        member = "|".join(f'"{re.escape(key)}":(?:{shape[0]})' for key, shape in fields.items()) or f"{_TEXT}:{_TEXT}"
        words = " and ".join(f"{key} ({shape[1]})" for key, shape in fields.items()) or "text values"
        return rf"\{{(?:(?:{member})(?:,(?:{member}))*)?\}}", f"an object with {words}", "JSON"
    return _SCALARS[schema.get("format", schema["type"])]


def _rule(key: str, field: dict[str, Any], definitions: dict[str, Any]) -> Rule:
    # A null always means "not given", so an optional field is judged by its other type.
    choices = [choice for choice in field.get("anyOf", [field]) if choice.get("type") != "null"]
    schema: dict[str, Any] = choices[0] if len(choices) == 1 else {"anyOf": choices}
    pattern, allowed, sql_type = _shape(schema, definitions)
    for bound, words in (("minimum", "from"), ("exclusiveMinimum", "above"), ("maximum", "to")):
        if bound in schema:
            allowed += f" {words} {schema[bound]}"
    return Rule(
        key=key,
        pattern=f"^(?:{pattern})$",
        allowed=allowed,
        sql_type=sql_type,
        format="enum" if "enum" in schema else schema.get("format", ""),
        minimum=float(
            schema["exclusiveMinimum"] + 1e-300 if "exclusiveMinimum" in schema else schema.get("minimum", 0)
        ),
        maximum=float(schema.get("maximum", 1e18)),
        default=field.get("default"),
        mode=MODE_OF.get(key, ""),
    )


@cache
def option_rules(option_set: str) -> tuple[Rule, ...]:
    """The rules of `execution_options` or `destination_table_options`."""
    model = ExecutionOptions if option_set == "execution_options" else DestinationTableOptions
    schema = model.model_json_schema()
    return tuple(_rule(key, field, schema.get("$defs", {})) for key, field in schema["properties"].items())
