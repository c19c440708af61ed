"""The type of a table, a column or a field, while it is pieced together from schemas, values and SQL."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from google.cloud import bigquery
from sqlglot import exp
from sqlglot.errors import SqlglotError

from bqtools.cloud.schemas import type_of
from bqtools.sql import identifier

ELEMENT = "[]"
"""The name of an array's only member."""
SUFFIX, PARTITION_TIME, PARTITION_DATE = "_table_suffix", "_partitiontime", "_partitiondate"
PSEUDO_COLUMNS = {SUFFIX: "STRING", PARTITION_TIME: "TIMESTAMP", PARTITION_DATE: "DATE"}
NUMBERS = ("INT64", "NUMERIC", "BIGNUMERIC", "FLOAT64")
TIMES = ("DATE", "DATETIME", "TIMESTAMP")
_RANGES = tuple(f"RANGE<{kind}>" for kind in TIMES)
SCALARS = (*NUMBERS, *TIMES, "TIME", "STRING", "BYTES", "BOOL", "JSON", "INTERVAL", *_RANGES)


@dataclass(eq=False)
class Shape:
    name: str
    kind: str | None = None
    """One of `SCALARS`, STRUCT or ARRAY. A table is a STRUCT. None while nothing has told."""
    members: dict[str, "Shape"] = field(default_factory=dict)
    """By their names in lower case."""
    is_closed: bool = False
    """It has no other members than those."""

    @classmethod
    def of_table(cls, name: str, schema: Iterable[bigquery.SchemaField]) -> "Shape":
        return cls(name, "STRUCT", {each.name.lower(): cls._of_field(each) for each in schema}, is_closed=True)

    @classmethod
    def _of_field(cls, column: bigquery.SchemaField) -> "Shape":
        if column.fields:
            shape = cls.of_table(column.name, column.fields)
        else:
            kind = type_of(column)
            kind = kind.removeprefix("ARRAY<")[:-1] if column.mode == "REPEATED" else kind
            # The engine has no GEOGRAPHY, which must not stop a test that only passes such a column on.
            shape = cls(column.name, kind if kind in SCALARS else "STRING")
        return cls(column.name, "ARRAY", {ELEMENT: shape}, True) if column.mode == "REPEATED" else shape

    @classmethod
    def parse(cls, name: str, text: str) -> "Shape | None":
        """None if the text is no type that a test can hold."""
        try:
            return cls.of_type(name, exp.DataType.build(text, dialect="bigquery"))
        except (SqlglotError, ValueError):
            return None

    @classmethod
    def of_type(cls, name: str, node: exp.DataType) -> "Shape | None":
        if node.is_type("array"):
            named = {ELEMENT: cls.of_type(name, node.expressions[0]) if node.expressions else None}
        elif node.is_type("struct") and all(isinstance(each, exp.ColumnDef) for each in node.expressions):
            named = {each.name.lower(): cls.of_type(each.name, each.kind) for each in node.expressions}
        else:
            kind = node.sql("bigquery").partition("(")[0]
            return cls(name, kind) if kind in SCALARS else None
        members = {key: member for key, member in named.items() if member}
        return cls(name, node.this.name, members, True) if members and len(members) == len(named) else None

    @property
    def element(self) -> "Shape":
        return self.members[ELEMENT]

    @property
    def columns(self) -> list["Shape"]:
        """Its members, less a table's pseudo columns."""
        return [member for key, member in self.members.items() if key not in PSEUDO_COLUMNS]

    @property
    def is_complete(self) -> bool:
        return self.is_closed and all(shape.kind for shape in self.walk())

    @property
    def sql(self) -> str:
        if self.kind == "ARRAY":
            return f"ARRAY<{self.element.sql}>"
        return f"STRUCT<{self.definitions}>" if self.kind == "STRUCT" else str(self.kind)

    @property
    def definitions(self) -> str:
        return ", ".join(f"{identifier(column.name)} {column.sql}" for column in self.columns)

    def walk(self) -> Iterator["Shape"]:
        yield self
        for member in self.members.values():
            yield from member.walk()

    def can_gain(self, name: str) -> bool:
        if name.lower() in PSEUDO_COLUMNS:
            return name.lower() != SUFFIX and SUFFIX not in self.members
        return not self.is_closed and self.kind in (None, "ARRAY" if name == ELEMENT else "STRUCT")

    def member(self, name: str) -> "Shape | None":
        """The member with this name, which is added if it may be."""
        key = name.lower()
        if key not in self.members and self.can_gain(name):
            self.kind = "ARRAY" if name == ELEMENT else "STRUCT"
            self.members[key] = Shape(self.name if name == ELEMENT else name, PSEUDO_COLUMNS.get(key))
        return self.members.get(key)
