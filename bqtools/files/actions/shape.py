"""The actions that change the shape of an event: `json`, `expand-events`, `flatten` and `rename`."""

from dataclasses import replace
from typing import Annotated

import pydantic

from bqtools.files.actions.action import Action, OnBadValue, handle
from bqtools.files.actions.paths import FieldName, Path, is_under, parse_path, show
from bqtools.files.actions.pipeline import EVENT, FILE_FIELDS, Layer, Pipeline, Problem
from bqtools.files.actions.values import Field
from bqtools.sql import literal


class Json(Action):
    input_field: FieldName
    """A field that holds JSON as text. `data` is the file's body, unless the event has a field of that name."""
    on_failure: OnBadValue = "fail"

    def apply(self, pipeline: Pipeline) -> None:
        path = parse_path(self.input_field)
        is_body = path == ("data",) and path not in pipeline.fields
        text = pipeline.peek(path)
        sql = pipeline.values.macros.json(pipeline.values.json(text))
        parsed = pipeline.assign(path, sql, "json", text.origin)
        pipeline.forget_under(path)
        pipeline.write_back(path, text.origin, parsed.column, when=f"{parsed.column} IS NOT NULL")
        message = literal(f"{show(path)} is not valid JSON: correct the file, or set on-failure to drop or keep")
        is_bad = f"{pipeline.values.exists(text)} AND {parsed.column} IS NULL"
        handle([Problem(is_bad, message, text)], self.on_failure, pipeline)
        if is_body:
            del pipeline.fields[path]


class ExpandEvents(Action):
    array_field: FieldName
    """Each element of this array becomes an event, in which the field holds that element."""
    keep_empty: bool = False
    """Keep, once, an event whose array is empty, null or missing."""

    def apply(self, pipeline: Pipeline) -> None:
        path = parse_path(self.array_field)
        array = pipeline.peek(path)
        name, sql = show(path), pipeline.values.json(array)
        missing = f"{name} is missing: check the name, filter on exists({name}) first, or set keep-empty: true"
        not_array = f"{name} is not an array: if it holds JSON as text, put a json action before this one"
        problems = [Problem(f"JSON_TYPE({sql}) IN ('string', 'number', 'boolean')", literal(not_array), array)]
        pipeline.fail(problems if self.keep_empty else [*problems, Problem(f"{sql} IS NULL", literal(missing))])

        is_array = f"JSON_TYPE({sql}) = 'array'"
        # Empty the array's place first, or each new event would start from a copy of all the others.
        pipeline.write_back(path, array.origin, "JSON '[]'", when=is_array)
        position_path: Path = (f"{name}_position",)
        element, position = pipeline.new_column(path), pipeline.new_column(position_path)
        # An object is one element: `events_field` has split the array while landing. A failed event is counted once.
        elements = f"IF(problem IS NULL, {pipeline.values.macros.elements(sql)}, NULL)"
        join = f"LEFT JOIN UNNEST({elements}) AS _element WITH OFFSET AS _offset ON TRUE"
        pipeline.select(Layer(add={element: "_element", position: "_offset + 1"}, join=join))
        if not self.keep_empty:
            pipeline.keep(f"{position} IS NOT NULL")
        pipeline.forget_under(path)
        separator = pipeline.fields[path].separator if path in pipeline.fields else None
        pipeline.fields[path] = Field(element, "json", origin=array.origin, is_expanded=True, separator=separator)
        pipeline.fields[position_path] = Field(position, "int")
        pipeline.order.append(position)
        pipeline.write_back(path, array.origin, f"COALESCE({element}, {sql})", when=is_array)


class Flatten(Action):
    input_field: FieldName | None = None
    """An object or a key-value array; by default the whole event."""
    separator: Annotated[str, pydantic.Field(min_length=1, max_length=8)] = "."
    """The text between the parts of a flattened name."""

    def apply(self, pipeline: Pipeline) -> None:
        path = parse_path(self.input_field) if self.input_field else EVENT
        field = pipeline.read(path)
        if not field.holds_json:
            raise ValueError(f"{show(path)} is of type {field.kind}: flatten takes an object or a key-value array")
        pipeline.fields[path] = replace(field, kind="json", separator=self.separator)


class Rename(Action):
    fields: Annotated[dict[FieldName, FieldName], pydantic.Field(min_length=1)]
    """The new name of each field. All change at once, so two names can be swapped."""

    def apply(self, pipeline: Pipeline) -> None:
        names = {parse_path(old): parse_path(new) for old, new in self.fields.items()}
        for old, new in names.items():
            if fixed := FILE_FIELDS.keys() & {old, new}:
                raise ValueError(f"{show(fixed.pop())} cannot be renamed or replaced: copy it with an add action")
            pipeline.read(old)
        fields: dict[Path, Field] = {}
        for path, field in pipeline.fields.items():
            old = max((each for each in names if is_under(path, each)), key=len, default=EVENT)
            new = names.get(old, EVENT) + path[len(old) :]
            if new in fields:
                raise ValueError(f"two fields would be called {show(new)}: choose another name for one")
            fields[new] = field
        pipeline.fields = fields
        pipeline.renamed |= names
