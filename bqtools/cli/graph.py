"""`bqtools graph`."""

import re
from collections import deque
from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from bqtools.cli.common import flow_selection, json_option, pass_project, print_json
from bqtools.cli.terminal import draws_lines
from bqtools.text import printable

if TYPE_CHECKING:
    from bqtools.operations.graph import FlowNode, Graph
    from bqtools.operations.inputs import Input
    from bqtools.project import Project

# A longer chain goes on in a tree of its own, so that no line is indented off the screen.
_DEEPEST = 8
# What stands before a branch and under it: for one that others follow, and for the last.
_LINES = {True: (("├─ ", "│  "), ("└─ ", "   ")), False: (("|- ", "|  "), ("`- ", "   "))}
_SHAPES = {
    "incremental": "[{}]",
    "table": "[[{}]]",
    "view": "([{}])",
    "outside": "[({})]",
    "function": "{{{{{}}}}}",
    "files": "[/{}/]",
    "output": "[/{}/]",
}


@click.command()
@flow_selection
@click.option(
    "--format", "form", type=click.Choice(["tree", "mermaid", "json"]), help="How to print it; by default as a tree."
)
@click.option("--deployed", is_flag=True, help="Ask BigQuery for the inputs that the last deploy found, and add them.")
@json_option
@pass_project
def command(
    project: "Project", names: tuple[str, ...], tags: tuple[str, ...], form: str | None, deployed: bool, as_json: bool
) -> None:
    """Show the flows, what they read and where they send it. Without --deployed it works offline."""
    if as_json and form not in (None, "json"):
        raise click.UsageError(f"--json and --format {form} exclude each other: choose one.")
    graph = project.graph(project.select(names, tags), offline=not deployed)
    if as_json or form == "json":
        print_json(graph.as_json())
    elif form == "mermaid":
        click.echo("\n".join(_mermaid(graph)))
    else:
        click.echo("\n\n".join(_Forest(graph).trees()) or "The project has no flows.")


def _name_of(each: "Input") -> str:
    return printable(each.id) + ("*" if each.role != "files" and each.id.endswith("_") else "")


class _Forest:
    """A tree for each flow that no other reads. A flow's inputs are listed once, however many flows read it."""

    def __init__(self, graph: "Graph") -> None:
        self._flows = {flow.name: flow for flow in graph.flows}
        read = {each.flow for flow in graph.flows for each in flow.inputs}
        self._roots = deque(flow for flow in graph.flows if flow.name not in read)
        self._waiting = {flow.name for flow in self._roots}
        self._shown: set[str] = set()
        self._lines = _LINES[draws_lines()]

    def trees(self) -> Iterator[str]:
        # What was deployed and what is written may together make a circle, which has no root.
        unshown = (flow for flow in reversed(self._flows.values()) if flow.name not in self._shown)
        while root := self._roots.popleft() if self._roots else next(unshown, None):
            yield "\n".join([self._title(root), *self._branches(root, depth=1)])

    def _title(self, flow: "FlowNode") -> str:
        return f"{click.style(flow.name, bold=True)} ({flow.kind}) {flow.destination}"

    def _branches(self, flow: "FlowNode", depth: int) -> Iterator[str]:
        self._shown.add(flow.name)
        branches = [self._input(each, depth) for each in flow.inputs]
        branches += [[f"output: {printable(name)}"] for name in flow.outputs]
        for number, (first, *rest) in enumerate(branches, 1):
            before, under = self._lines[number == len(branches)]
            yield before + first
            yield from (under + line for line in rest)

    def _input(self, each: "Input", depth: int) -> list[str]:
        if each.flow is None:
            return [f"{each.role}: {_name_of(each)}"]
        if (flow := self._flows.get(each.flow)) is None:
            return [f"{each.role}: {each.flow} (not selected) {each.id}"]
        if flow.name in self._shown:
            return [f"{each.role}: {flow.name} (see above)"]
        if depth >= _DEEPEST and flow.name not in self._waiting:
            self._waiting.add(flow.name)
            self._roots.appendleft(flow)
        if flow.name in self._waiting:
            return [f"{each.role}: {flow.name} (see below)"]
        return [f"{each.role}: {self._title(flow)}", *self._branches(flow, depth + 1)]


def _mermaid(graph: "Graph") -> Iterator[str]:
    """Nodes are numbered, so that no name can be taken for Mermaid's own syntax."""
    ids: dict[str, str] = {}
    declarations, arrows = [], []

    def node(key: str, shape: str, *lines: str) -> str:
        if key not in ids:
            ids[key] = f"n{len(ids) + 1}"
            label = "<br>".join(map(_escaped, lines))
            declarations.append(ids[key] + _SHAPES[shape].format(f'"{label}"'))
        return ids[key]

    for flow in graph.flows:
        node(flow.destination, flow.kind, flow.name, flow.kind)
    for flow in graph.flows:
        for each in flow.inputs:
            shape = each.role if each.role in ("files", "function") else "outside"
            start = node(each.id, shape, *filter(None, [each.flow, _name_of(each)]))
            arrow = "-->" if each.role in ("source", "files") else "-.->"
            arrows.append(f"{start} {arrow}|{each.role}| {ids[flow.destination]}")
        arrows += [f"{ids[flow.destination]} -->|output| {node(name, 'output', name)}" for name in flow.outputs]
    yield "flowchart LR"
    yield from (f"  {line}" for line in (*declarations, *arrows))


def _escaped(text: str) -> str:
    """Mermaid reads HTML and Markdown in a label, and shows `#35;` as the character with that number."""
    return re.sub(r"[^\w ./-]|(?<![^\W_])_(?=\w)", lambda match: f"#{ord(match[0])};", printable(text))
