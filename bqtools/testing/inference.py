"""The types of the columns that no schema tells: from the given values, and from how the SQL uses them."""

import re
from collections import defaultdict
from collections.abc import Collection
from difflib import get_close_matches

from sqlglot import exp

from bqtools.files.actions.inference import wanted
from bqtools.files.actions.values import Kind
from bqtools.testing.reads import RANGE, Reads
from bqtools.testing.shapes import ELEMENT, NUMBERS, PSEUDO_COLUMNS, SCALARS, Shape
from bqtools.testing.values import look_of, no_such_member
from bqtools.testing.written import Items, Keys, Scalar, Written, as_text, is_null
from bqtools.text import nearest

_TYPES: dict[Kind, str] = {
    **{"str": "STRING", "num": "INT64", "int": "INT64", "float": "FLOAT64"},
    **{"bool": "BOOL", "date": "DATE", "timestamp": "TIMESTAMP", "json": "JSON", "array": "ARRAY"},
}
_KINDS: dict[str | None, Kind] = {"NUMERIC": "num", "BIGNUMERIC": "num"}
_KINDS |= {kind: name for name, kind in _TYPES.items()}
_TAKES_TEXT = (
    *(exp.Upper, exp.Lower, exp.Initcap, exp.Trim, exp.Length, exp.Substring, exp.Left, exp.Right, exp.Split, exp.Like),
    *(exp.StartsWith, exp.EndsWith, exp.Replace, exp.RegexpLike, exp.RegexpExtract, exp.RegexpReplace, exp.Pad),
    *(exp.StrToDate, exp.StrToTime, exp.ParseDatetime, exp.ParseJSON),
)
_NAME = re.compile(r"[^`\\.,:\[\x00-\x1f]{1,300}")


def state_types(table: Shape, types: Keys) -> list[Shape]:
    """Apply the types that a test states, and return their columns."""
    stated = []
    for name, value in types.values.items():
        if not _NAME.fullmatch(name) or table.member(name) is None:
            raise no_such_member(types, name, table)
        text = as_text(value, "a type, such as NUMERIC")
        if (shape := Shape.parse(table.members[name.lower()].name, text)) is None:
            hint = nearest(text, [kind.lower() for kind in SCALARS]) if text.isalnum() else ""
            quotes = "Put a type that holds a comma in quotes."
            raise value.place.error(f"{text!r} is not a type that a test can hold. {hint or quotes}")
        table.members[name.lower()] = shape
        stated.append(shape)
    return stated


class Inference:
    def __init__(self, reads: Reads) -> None:
        self._reads = reads
        self._scalars: defaultdict[Shape, list[Scalar]] = defaultdict(list)
        self._nested: set[Shape] = set()
        self.from_values: list[Shape] = []
        self.from_sql: list[Shape] = []
        """The columns that no row gives a value."""

    def learn(self, shape: Shape, value: Written) -> None:
        """Add the members that a value has."""
        if isinstance(value, Scalar):
            self._scalars[shape] += [] if value.is_null else [value]
            return
        if shape.kind is None:
            self._nested.add(shape)
        if isinstance(value, Items) and (element := shape.member(ELEMENT)):
            for item in value.items:
                self.learn(element, item)
        elif isinstance(value, Keys) and shape.kind in (None, "STRUCT"):
            for name, each in value.values.items():
                if not _NAME.fullmatch(name) or (name[0].isdigit() and is_null(each)):
                    hint = "put a space after each colon, and quotes around a value that holds a comma"
                    raise value.places[name].error(f"`{name}` is no column's name: {hint}")
                if (member := shape.member(name)) is None:
                    raise no_such_member(value, name, shape)
                self.learn(member, each)

    def settle(self, tables: Collection[Shape]) -> None:
        """Give every shape a type, once the values are learnt and the SQL is traced."""
        for shape in self._nested:
            if self._hint(shape) == "JSON" or (shape.kind is None and shape not in self._scalars):
                shape.kind, shape.members = "JSON", {}
        shapes = [shape for table in tables for shape in table.walk()]
        for shape in shapes:
            if shape.kind is None and self._scalars[shape]:
                shape.kind = self._by_values(shape)
                self.from_values.append(shape)
        namesakes = {shape.name.lower(): shape.kind for shape in shapes if shape.kind in SCALARS}
        self.from_sql = [shape for shape in shapes if shape.kind is None]
        for shape in self.from_sql:
            shape.kind = namesakes.get(shape.name.lower()) or self._hint(shape)
        for shape in self.from_sql:
            # By now more of the columns that it is compared with have a type.
            shape.kind = shape.kind or self._hint(shape) or "STRING"
            if shape.kind == "ARRAY":
                shape.members[ELEMENT] = Shape(shape.name, "STRING")

    def _by_values(self, shape: Shape) -> str:
        values, hint = self._scalars[shape], self._hint(shape)
        if any(value.is_base64 for value in values):
            return "BYTES"
        looks = {look_of(value.text) for value in values}
        is_time = looks <= {"DATE", "TIMESTAMP"}
        if hint == "STRING" and not (is_time and self._is_only_compared(shape)):
            return "STRING"
        if any(value.is_quoted for value in values) and not (is_time and hint in ("DATE", "TIMESTAMP")):
            return "STRING"
        if len(looks) == 1:
            return looks.pop()
        return "TIMESTAMP" if is_time else "FLOAT64" if looks <= set(NUMBERS) else "STRING"

    def _is_only_compared(self, shape: Shape) -> bool:
        """A date may well be compared with text, as in `day > '2026-01-01'`."""
        return not any(isinstance(use.parent, _TAKES_TEXT) for use in self._reads.uses.get(shape, ()))

    def _hint(self, shape: Shape) -> str | None:
        for use in self._reads.uses.get(shape, ()):
            if isinstance(use.parent, _TAKES_TEXT) and use.arg_key == "this":
                return "STRING"
            if kind := wanted(use, self._declared):
                return _TYPES[kind]
        return None

    def _declared(self, node: exp.Expr) -> Kind | None:
        shapes = self._reads.shapes.get(id(node))
        if shapes:
            return _KINDS.get(shapes[0].kind)
        return "date" if node.name.lower() in RANGE else None


def refuse_typos(shape: Shape, value: Written, reads: Reads, stated: Collection[Shape], *, is_passed_on: bool) -> None:
    """With no schema to go by, a name that the SQL does not read may be meant for one that the row leaves out."""
    is_passed_on = is_passed_on or shape in reads.passed_on or bool(reads.uses.get(shape))
    if isinstance(value, Items) and shape.kind == "ARRAY":
        for item in value.items:
            refuse_typos(shape.element, item, reads, stated, is_passed_on=is_passed_on)
    if not isinstance(value, Keys) or shape.kind != "STRUCT":
        return
    named = {name.lower() for name in value.values}
    for name, each in value.values.items():
        member = shape.members[name.lower()]
        if member in stated or name.lower() in PSEUDO_COLUMNS:
            continue
        if member not in reads.uses and not shape.is_closed:
            others = [other for other in shape.columns if is_passed_on or other in reads.uses]
            left_out = [other.name for other in others if other.name.lower() not in named]
            if get_close_matches(name.lower(), left_out, cutoff=0.8) if is_passed_on else left_out:
                raise value.places[name].error(
                    f"the SQL reads no `{name}` of {shape.name}. {nearest(name, left_out)} "
                    "If the table does have this column, name it under `types`."
                )
        refuse_typos(member, each, reads, stated, is_passed_on=is_passed_on)
