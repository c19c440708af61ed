"""The types that a field can have, and the SQL that turns one into another."""

from dataclasses import dataclass
from typing import Any, Literal

from bqtools.files.actions.paths import Path, names_entry_member, show
from bqtools.library.templates import environment
from bqtools.sql import identifier, literal

Kind = Literal["str", "num", "int", "float", "bool", "date", "timestamp", "json", "array"]
NUMBERS = ("num", "int", "float")
NOUNS: dict[Kind, str] = {
    "str": "text",
    "num": "a number that NUMERIC holds",
    "int": "a whole number that INT64 holds",
    "float": "a number",
    "bool": "true or false",
    "date": "a date such as 2025-01-31",
    "timestamp": "an ISO 8601 time",
    "json": "valid JSON",
    "array": "an array",
}


@dataclass(frozen=True)
class Field:
    """A field that some action named. It has a column in every later CTE, and in the result."""

    column: str
    kind: Kind
    """Its type in the result."""
    is_raw: bool = False
    """The CTEs hold it as the JSON that the file had, because no action has set its type."""
    is_typed_by_use: bool = False
    origin: Path | None = None
    """Where the event has it."""
    is_expanded: bool = False
    separator: str | None = None
    """Set once it is flattened."""

    @property
    def holds_json(self) -> bool:
        return self.is_raw or self.kind == "json"


class Values:
    """Writes the expressions that read a field, calling the functions of one library."""

    def __init__(self, library: str) -> None:
        self.library = library
        self.macros: Any = environment().get_template("files/conversions.sql").make_module({"library": library})

    def call(self, function: str, *arguments: str) -> str:
        return f"{identifier(f'{self.library}.{function}')}({', '.join(arguments)})"

    def member(self, root: str, path: Path, *, is_object: bool) -> str:
        """The JSON at a path below `root`. The first step is cheaper if `root` is known to be an object."""
        sql = root
        for i, part in enumerate(path):
            if path[i:] == ("value", "string_value"):
                sql = self.call("files_json_parameters", self.call("files_json_member", sql, "'value'", "FALSE"))
                break
            if isinstance(part, int) or (i == 0 and is_object):
                sql = f"{sql}[{literal(part)}]"
            else:
                sql = self.call("files_json_member", sql, literal(part), literal(not names_entry_member(path[i:])))
        # A file may have come with dots in its names.
        return f"COALESCE({sql}, {root}[{literal(show(path))}])" if len(path) > 1 else sql

    def json(self, field: Field) -> str:
        # TO_JSON fails on a NUMERIC that a double cannot hold.
        exact = ", stringify_wide_numbers => TRUE" if field.kind == "num" else ""
        return field.column if field.holds_json else f"TO_JSON({field.column}{exact})"

    def scalar(self, field: Field) -> str:
        """As text, or NULL for an object or array."""
        if field.holds_json or field.kind == "array":
            return f"JSON_VALUE({self.json(field)}, '$')"
        return field.column if field.kind == "str" else f"CAST({field.column} AS STRING)"

    def exists(self, field: Field) -> str:
        if field.holds_json:
            return f"(COALESCE(JSON_TYPE({field.column}), 'null') != 'null')"
        return f"({field.column} IS NOT NULL)"

    def convert(self, field: Field, kind: Kind) -> str:
        """NULL if the value will not convert."""
        if field.kind == kind and not field.is_raw:
            return field.column
        if kind == "str":
            is_nested = field.holds_json or field.kind == "array"
            return self.call("files_json_text", self.json(field)) if is_nested else self.scalar(field)
        return str(getattr(self.macros, kind)(self.json(field) if kind in ("json", "array") else self.scalar(field)))

    def flat(self, field: Field) -> str:
        return self.call("files_json_flat", field.column, literal(field.separator))

    def result(self, field: Field) -> str:
        """The field as the result has it."""
        if field.separator is not None:
            return self.flat(field)
        return field.column if field.kind == "json" else self.convert(field, field.kind)


def describe_mismatch(path: Path, kind: Kind) -> str:
    return f"{show(path)} is not {NOUNS[kind]}"
