"""The expected rows, and the flow's rows cut down to the columns and fields that those name."""

import json
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from bqtools.testing.results import Row
from bqtools.testing.shapes import ELEMENT, Shape
from bqtools.testing.values import converted, look_of, no_such_member
from bqtools.testing.written import Items, Keys, Scalar, Written


class Expectation:
    def __init__(self, written: Sequence[Keys], result: Shape) -> None:
        self._json_texts: set[Shape] = set()
        self._shape = self._named(result, written)
        self.rows: list[Row] = [converted(row, self._shape) for row in written]

    def cut(self, rows: Sequence[Row]) -> list[Row]:
        return [self._cut(row, self._shape) for row in rows]

    def _named(self, shape: Shape, values: Sequence[Written]) -> Shape:
        """The part of a shape that these values name; all of it if they name no part."""
        nested = [value for value in values if not isinstance(value, Scalar)]
        if shape.kind == "ARRAY":
            items = [item for value in values if isinstance(value, Items) for item in value.items]
            return Shape(shape.name, "ARRAY", {ELEMENT: self._named(shape.element, items)})
        if shape.kind == "STRING" and nested:
            self._json_texts.add(as_json := Shape(shape.name, "JSON"))
            return as_json
        if shape.kind == "INT64" and any(
            isinstance(each, Scalar) and look_of(each.text) == "FLOAT64" for each in values
        ):
            return Shape(shape.name, "BIGNUMERIC")  # To expect 7.5 of it is a difference, not a mistake in the test.
        by_member: dict[str, list[Written]] = {}
        for keys in (value for value in values if isinstance(value, Keys) and shape.kind == "STRUCT"):
            for name, value in keys.values.items():
                if name.lower() not in shape.members:
                    raise no_such_member(keys, name, shape)
                by_member.setdefault(name.lower(), []).append(value)
        members = {key: self._named(shape.members[key], each) for key, each in by_member.items()}
        return Shape(shape.name, shape.kind, members) if members else shape

    def _cut(self, value: Any, shape: Shape) -> Any:
        if value is None:
            return None
        if shape.kind == "STRUCT":
            return {member.name: self._cut(value[member.name], member) for member in shape.members.values()}
        if shape.kind == "ARRAY":
            return [self._cut(each, shape.element) for each in value]
        if shape.kind == "INTERVAL":
            seconds = f"{value.seconds + value.microseconds / 1e6:g}"
            return f"{value.years}-{value.months} {value.days} {value.hours}:{value.minutes}:{seconds}"
        if str(shape.kind).startswith("RANGE"):
            return f"[{value['start'] or 'UNBOUNDED'}, {value['end'] or 'UNBOUNDED'})"
        if shape in self._json_texts:
            with suppress(ValueError):
                return json.loads(value)
        return value
