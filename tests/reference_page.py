"""Write docs/reference.md from the routines' headers and the option models: `python -m tests.reference_page`."""

import json
from pathlib import Path

from bqtools.config.schema import model_schema
from bqtools.deploy.live import Definition
from bqtools.library.routines import render_library, templates

PAGE = Path(__file__).parents[1] / "docs" / "reference.md"
INTRODUCTION = """\
# Reference

<!-- Generated: edit the routine's header or the option's docstring, then run `python -m tests.reference_page`. -->

- [Options](#options): every key of `bqtools.yaml`. [ExecutionOptions](#executionoptions) and
  [DestinationTableOptions](#destinationtableoptions) are also the two JSON arguments of [`run_flow`](#run_flow).
- [Routines](#routines): what `bqtools deploy` puts into `<project>.<region>`, such as `acme-data.eu.run_flow`.
"""
TYPES = {"string": "text", "integer": "integer", "number": "number", "boolean": "true or false"}


def type_text(node):
    if "$ref" in node:
        name = node["$ref"].rpartition("/")[2]
        return f"[{name}](#{name.lower()})"
    if choices := node.get("anyOf") or node.get("oneOf"):
        return " or ".join(dict.fromkeys(type_text(choice) for choice in choices if choice.get("type") != "null"))
    if "enum" in node or "const" in node:
        return ", ".join(f"`{json.dumps(value).strip(chr(34))}`" for value in node.get("enum") or [node["const"]])
    if node.get("type") == "array":
        return f"list of {type_text(node.get('items', {}))}"
    if node.get("type") == "object":
        values = next(iter(node.get("patternProperties", {}).values()), node.get("additionalProperties"))
        return f"map of {type_text(values)}" if isinstance(values, dict) else "map"
    return node.get("format", TYPES.get(node.get("type"), "any"))


def default_text(node, is_required):
    default = node.get("default")
    if is_required:
        return "required"
    return "" if default in (None, [], "") or isinstance(default, dict) else f"`{json.dumps(default).strip(chr(34))}`"


def model_section(name, model):
    if "properties" not in model:
        return f"### {name}\n\nA {type_text(model)}.\n"
    lines = [f"### {name}", "", "| Key | Type | Default | Meaning |", "|---|---|---|---|"]
    for key, node in model["properties"].items():
        meaning = " ".join(node.get("description", "").split())
        cells = [f"`{key}`", type_text(node), default_text(node, key in model.get("required", ())), meaning]
        lines.append("| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |")
    return "\n".join(lines) + "\n"


def option_sections():
    """The project file first, then each model in the order in which it is first linked to."""
    schema = model_schema()
    models = {"ProjectConfig": schema, **schema["$defs"]}
    names, sections = ["ProjectConfig", "FlowConfig", "ExecutionOptions", "DestinationTableOptions"], []
    for name in names:
        sections.append(model_section(name, models[name]))
        linked = (other for other in models if other not in names and f"[{other}]" in sections[-1])
        names += sorted(linked, key=lambda other: sections[-1].index(f"[{other}]"))
    return sections


def routine_sections():
    routines = {routine.id.name: routine for routine in render_library("project.region")}
    sections = []
    for template in sorted(templates(), key=lambda template: (template.name != "run_flow", template.name)):
        if template.is_public:
            routine = routines[template.name]
            definition = Definition.of_routine(routine)
            kind = routine.ddl.removeprefix("CREATE OR REPLACE ").partition("`")[0].strip()
            returns = f"\n  RETURNS {definition.returns}" if definition.returns else ""
            signature = f"{kind} {template.name}({definition.arguments}){returns}"
            sections.append(f"### {template.name}\n\n```sql\n{signature}\n```\n\n{template.header}\n")
    return sections


def page():
    return "\n".join([INTRODUCTION, "## Options\n", *option_sections(), "## Routines\n", *routine_sections()])


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
