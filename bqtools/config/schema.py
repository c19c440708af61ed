"""The JSON Schema of bqtools.yaml as it is written."""

import re
from typing import Any

from pydantic.alias_generators import to_camel, to_snake
from pydantic.json_schema import GenerateJsonSchema
from pydantic_core import core_schema

from bqtools.config.model import ProjectConfig
from bqtools.library.days import RELATIVE_PATTERN

_FLOW = {"$ref": "#/$defs/FlowConfig"}
_FILLED_IN = {"type": "string", "pattern": r"[${]\{"}
_OTHER_DATE = {"type": ["integer", "string"], "pattern": rf"^(\d{{8}}|{RELATIVE_PATTERN})$"}


class _AsWritten(GenerateJsonSchema):
    def function_before_schema(self, schema: core_schema.BeforeValidatorFunctionSchema) -> dict[str, Any]:
        """A list that is looked at before it is validated is one that may be written as its only item."""
        node = super().function_before_schema(schema)
        return {"anyOf": [node["items"], node]} if node.get("type") == "array" and "items" in node else node


def model_schema() -> dict[str, Any]:
    """Each key once, as the manual spells it."""
    schema = ProjectConfig.model_json_schema(schema_generator=_AsWritten)
    models = schema["$defs"]
    models["Actions"] = models["Actions"]["properties"]["steps"]
    for model in models.values():
        if camel := {key: to_snake(key) for key in model.get("properties", ()) if re.search("[A-Z]", key)}:
            model["properties"] = {camel.get(key, key): node for key, node in model["properties"].items()}
            model["required"] = [camel.get(key, key) for key in model.get("required", ())]
            model["x-camel-case"] = list(camel.values())
    return schema


def json_schema() -> dict[str, Any]:
    """For editors: every spelling, and nothing required that `defaults` or a target could give."""
    schema = model_schema()
    models = schema["$defs"]
    for name, model in models.items():
        camel = model.pop("x-camel-case", [])
        for key in camel:
            model["properties"][to_camel(key)] = model["properties"][key]
        if camel or name in ("FlowConfig", "Schedule", "Files"):
            model.pop("required", None)
    schema["properties"]["defaults"] = {**_FLOW, "description": schema["properties"]["defaults"]["description"]}
    models["Target"]["properties"]["flows"]["additionalProperties"] = _FLOW
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **_widened(schema), "title": "bqtools.yaml"}


def _widened(node: Any) -> Any:
    """Accept `${NAME}` and `{{ name }}` for any single value, a choice in capitals, and every form of a date."""
    if isinstance(node, list):
        return list(map(_widened, node))
    if not isinstance(node, dict):
        return node
    node = {key: _widened(value) for key, value in node.items()}
    is_free_text = node.get("type") == "string" and not node.keys() & {"enum", "const", "pattern", "format"}
    if node.get("type") not in ("string", "integer", "number", "boolean") or is_free_text:
        return node
    about = {key: node.pop(key) for key in ("title", "description", "default") if key in node}
    others = [_FILLED_IN, *([_OTHER_DATE] if node.get("format") == "date" else [])]
    if "enum" in node:
        others.append({"type": "string", "pattern": f"^({'|'.join(map(str, node['enum'])).upper()})$"})
    return {**about, "anyOf": [node, *others]}
