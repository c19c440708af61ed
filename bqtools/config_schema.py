"""The JSON Schema of bqtools.yaml as it is written, for editors."""

from typing import Any

from bqtools.config import ProjectConfig

_FLOW = {"$ref": "#/$defs/FlowConfig"}
_FROM_ENVIRONMENT = {"type": "string", "pattern": r"\$\{"}
_COMPACT_DATE = {"type": ["integer", "string"], "pattern": r"^\d{8}$"}
# Of these, `defaults`, a flow and a target may each give a part.
_LAYERED = ("FlowConfig", "Schedule", "Files")


def json_schema() -> dict[str, Any]:
    schema = ProjectConfig.model_json_schema()
    models = schema["$defs"]
    for name in _LAYERED:
        models[name].pop("required", None)
    schema["properties"]["defaults"] |= _FLOW
    models["Target"]["properties"]["flows"]["additionalProperties"] = _FLOW
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **_widened(schema), "title": "bqtools.yaml"}


def _widened(node: Any) -> Any:
    """Accept `${NAME}` for any single value, and YYYYMMDD for a date."""
    if isinstance(node, list):
        return list(map(_widened, node))
    if not isinstance(node, dict):
        return node
    node = {key: value if key == "default" and "type" in node else _widened(value) for key, value in node.items()}
    is_free_text = node.get("type") == "string" and not node.keys() & {"enum", "const", "pattern", "format"}
    if node.get("type") not in ("string", "integer", "number", "boolean") or is_free_text:
        return node
    about = {key: node.pop(key) for key in ("title", "description", "default") if key in node}
    return {**about, "anyOf": [node, _FROM_ENVIRONMENT, *([_COMPACT_DATE] if node.get("format") == "date" else [])]}
