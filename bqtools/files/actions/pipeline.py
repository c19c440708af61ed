"""The query that actions build: its CTEs so far, and the column that holds each named field."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from bqtools.files.actions import paths
from bqtools.files.actions.paths import Path, is_under, show
from bqtools.files.actions.values import Field, Kind, Values
from bqtools.library.calls import pinned
from bqtools.library.templates import render_template
from bqtools.sql import literal
from bqtools.transform import FlowContext

EVENT: Path = ()
# What landing knows about an event. These names are free for the event's own fields; `@file_date` reads ours.
FILE_FIELDS: dict[Path, Field] = {
    ("@file_date",): Field("file_date", "date"),
    ("@object_name",): Field("object_name", "str"),
    ("@position",): Field("position", "int"),
}
_FLAT_EVENT = ("@flattened",)


@dataclass(frozen=True)
class Layer:
    """One SELECT. An action needs several when an expression uses a column that it has just made."""

    add: dict[str, str] = field(default_factory=dict)
    replace: dict[str, str] = field(default_factory=dict)
    join: str = ""
    where: str = ""

    def can_take(self, later: "Layer") -> bool:
        """Whether both fit in one SELECT. BigQuery refuses a query with too many subqueries."""
        used = set(re.findall(r"\w+", " ".join([*later.add.values(), *later.replace.values()])))
        is_plain = not (self.join or self.where or later.join or later.where)
        return is_plain and used.union(later.replace).isdisjoint({*self.add, *self.replace})


@dataclass(frozen=True)
class Step:
    """One CTE."""

    name: str
    title: str
    layers: list[Layer]
    columns: dict[str, str]
    """The result, if this were the last step."""
    order: list[str]
    """The columns that put events in the order of their files."""


@dataclass(frozen=True)
class Problem:
    """A reason to keep an event's date out of the table. All but `field` are SQL."""

    condition: str
    message: str
    field: Field | None = None


class Pipeline:
    def __init__(self, context: FlowContext) -> None:
        self.context = context
        self.values = Values(context.library)
        self.fields: dict[Path, Field] = {EVENT: Field("data", "json", origin=EVENT)}
        self.renamed: dict[Path, Path] = {}
        self.order = [each.column for each in FILE_FIELDS.values()]
        self.title = "landed"
        self.layers: list[Layer] = []
        self.steps: list[Step] = []
        self._unread: dict[str, str] = {}
        self._column_count = 0
        self.end_step("landed")

    def new_column(self, path: Path) -> str:
        """A name that no other column, parameter or keyword has."""
        self._column_count += 1
        return f"f{self._column_count}_{re.sub(r'[^A-Za-z0-9]+', '_', show(path))[-40:]}"

    def select(self, layer: Layer) -> None:
        """Add a SELECT, over one for the fields that were read since the last."""
        for each in (Layer(add=self._unread), layer):
            if self.layers and self.layers[-1].can_take(each):
                last = self.layers.pop()
                each = Layer(last.add | each.add, last.replace | each.replace)
            if each != Layer():
                self.layers.append(each)
        self._unread = {}

    def end_step(self, name: str) -> None:
        self.select(Layer())
        columns = {show(path): self.values.result(each) for path, each in self.outputs().items()}
        self.steps.append(Step(name, self.title, self.layers or [Layer()], columns, list(self.order)))
        self.layers = []

    def outputs(self) -> dict[Path, Field]:
        """The fields of the result in order, under the names that give their columns."""
        event = self.fields[EVENT]
        named = {path: each for path, each in self.fields.items() if path}
        flat: dict[Path, Field] = {} if event.separator is None else {_FLAT_EVENT: event}
        return {**FILE_FIELDS, **named, **flat, ("@data",): replace(event, separator=None)}

    def read(self, path: Path) -> Field:
        """The field at a path. From now on it is a column."""
        if known := FILE_FIELDS.get(path) or self.fields.get(path):
            return known
        self.fields[path] = self.peek(path)
        return self.fields[path]

    def peek(self, path: Path) -> Field:
        """The field at a path, without making it a column of the result."""
        if known := FILE_FIELDS.get(path) or self.fields.get(path):
            return known
        # `params.value.int_value` does not lie inside the parameter called `value`.
        start = path[:-2] if len(path) > 2 and paths.names_entry_member(path[-2:]) else path
        base = max((each for each in self.fields if is_under(start, each)), key=len)
        for old, new in self.renamed.items():
            if is_under(path, old) and len(old) > len(base):
                raise ValueError(f"{show(old)} was renamed by an earlier action: use {show(new + path[len(old) :])}")
        parent, rest = self.fields[base], path[len(base) :]
        if not parent.holds_json and parent.kind != "array":
            raise ValueError(f"{show(base)} is now of type {parent.kind}, so it has no {show(path)}: read that earlier")
        column = self.new_column(path)
        if parent.column in self._unread:
            self.select(Layer())
        nested = self.values.member(self.values.json(parent), rest, is_object=base == EVENT or parent.is_expanded)
        flat = ", ".join(self._flat_lookups(path))
        self._unread[column] = f"COALESCE({nested}, {flat})" if flat else nested
        crossed = rest if parent.is_expanded or parent.origin is None else parent.origin[-1:] + rest
        kind: Kind = "json" if paths.is_known_array(path) else "array" if paths.crosses_known_array(crossed) else "str"
        return Field(column, kind, is_raw=True, origin=None if parent.origin is None else parent.origin + rest)

    def _flat_lookups(self, path: Path) -> Iterable[str]:
        """A name such as `device_category` cannot be split offline, so it is looked up among the flattened names."""
        name = show(path)
        for parent, each in self.fields.items():
            if each.separator is None or (each.separator == "." and name.count(".") < len(path)):
                continue
            prefix = show(parent) + each.separator if parent else ""
            if name.startswith(prefix) and each.separator in name:
                yield f"{self.values.flat(each)}[{literal(name.removeprefix(prefix))}]"

    def assign(self, path: Path, sql: str, kind: Kind, origin: Path | None = None) -> Field:
        """Give a field a new value."""
        if path in FILE_FIELDS:
            raise ValueError(f"{show(path)} cannot be changed: choose another name")
        self.fields[path] = Field(self.new_column(path), kind, origin=origin)
        self.select(Layer(add={self.fields[path].column: sql}))
        return self.fields[path]

    def write_back(self, path: Path, origin: Path | None, sql: str, *, when: str) -> None:
        """Put a JSON value in the place of a field, in the event and in every other column that contains it."""
        parents = {at: each for at, each in self.fields.items() if each.holds_json and is_under(path, at)}
        places = {each.column: path[len(at) :] for at, each in parents.items()} | {"data": origin}
        changes = {
            column: f"IF({when}, JSON_SET({column}, {literal(target)}, {sql}, create_if_missing => FALSE), {column})"
            for column, place in places.items()
            if place and (target := paths.json_path(place))
        }
        self.select(Layer(replace=changes))

    def forget_under(self, path: Path) -> None:
        """Fields below one that was reshaped are read afresh."""
        self.fields = {at: each for at, each in self.fields.items() if at == path or not is_under(at, path)}

    def problem(self, message: str, value: str = "NULL") -> str:
        """The JSON that marks an event as failed."""
        return f"JSON_OBJECT('message', {message}, 'file', object_name, 'position', position, 'value', {value})"

    def fail(self, problems: list[Problem]) -> None:
        """Mark events with their first problem. An assertion on the destination then fails their dates."""
        cases = ""
        for each in problems:
            value = f"SUBSTR({self.values.convert(each.field, 'str')}, 1, 100)" if each.field else "NULL"
            message = f"CONCAT({literal(f'{self.title}: ')}, {each.message})"
            cases += f"\n      WHEN {each.condition}\n        THEN {self.problem(message, value)}"
        if cases:
            self.select(
                Layer(replace={"problem": f"CASE\n      WHEN problem IS NOT NULL THEN problem{cases}\n    END"})
            )

    def keep(self, condition: str) -> None:
        """Drop other events. One that has failed stays, so that no later action can hide it."""
        self.select(Layer(where=f"problem IS NOT NULL OR ({condition})"))

    def render(self, template: str, **variables: object) -> str:
        """A query that starts with the CTEs. It needs `start_date` and `end_date`, as SQL."""
        unreadable = self.problem(literal("the event holds a number too large for BigQuery: correct the file"))
        known = {"library": self.context.library, "source": self.context.source, "unreadable": unreadable}
        return pinned(render_template(template, steps=self.steps, **known, **variables), self.context.library)
