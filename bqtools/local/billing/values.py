"""What stands in for a value while a statement is traced: the stored columns that it is made from."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache

from sqlglot import exp

from bqtools.local import types

Leaf = tuple[str, ...]
"""The path of a column that is not a struct, in lower case. The empty path stands for the table itself."""


@dataclass(eq=False)
class Access:
    """One mention of a table or wildcard, with the conditions that narrow it."""

    table: str
    schema: Mapping[str, str]
    key: str | None
    """The column that BigQuery prunes on: `_table_suffix`, the partition column, or none."""
    filters: list[exp.Expr] = field(default_factory=list)
    """Conditions on the key and constants alone."""


Reads = frozenset[tuple[Access, Leaf]]
NOTHING: Reads = frozenset()


@dataclass(frozen=True)
class Origin:
    """The expression that gave a column or an argument its value."""

    node: exp.Expr
    scope: "Scope"
    accesses: frozenset[Access] | None = None
    """The accesses that a condition on this column can be pushed down to. None for an argument."""


@dataclass(frozen=True)
class Value:
    """An array is not told from its element: both cost the same to read."""

    reads: Reads = NOTHING
    """What is read as soon as any part of the value is used."""
    fields: Mapping[str, "Value"] = field(default_factory=dict)
    origins: tuple[Origin, ...] = ()
    keys: tuple[tuple[Access, str], ...] = ()
    """Set on a column that accesses are pruned on, with its name in each."""

    def whole(self) -> Reads:
        return self.reads.union(*(value.whole() for value in self.fields.values())) if self.fields else self.reads

    def needing(self, reads: Reads) -> "Value":
        return replace(self, reads=self.reads | reads) if reads else self

    def get(self, name: str) -> "Value":
        """A field of a struct. A JSON value has none: all of it is read."""
        return self.fields[name].needing(self.reads) if name in self.fields else Value(self.whole())


def either(values: Iterable[Value]) -> Value:
    """A value that may be any of several, as from CASE or UNION. Fields are matched by position."""
    values = list(values)
    structs = [list(value.fields.items()) for value in values if value.fields]
    return Value(
        NOTHING.union(*(value.reads for value in values)),
        {column[0][0]: either(value for _, value in column) for column in zip(*structs, strict=False)},
        tuple(origin for value in values for origin in value.origins),
        tuple(key for value in values for key in value.keys),
    )


@dataclass(frozen=True)
class Relation:
    row: Value
    needs: Reads = NOTHING
    """What is read to decide which rows there are, whichever columns are used."""
    accesses: frozenset[Access] = frozenset()
    pseudo_columns: Mapping[str, Value] = field(default_factory=dict)


@dataclass
class Scope:
    parent: "Scope | None" = None
    sources: list[tuple[str, Relation]] = field(default_factory=list)
    names: dict[str, Value] = field(default_factory=dict)
    """A routine's arguments, or a SELECT's aliases."""
    ctes: dict[str, tuple[exp.Expr, "Scope"]] = field(default_factory=dict)
    has_window: bool = False

    def find(self, name: str) -> Value | None:
        if name in self.names:
            return self.names[name]
        for alias, source in self.sources:
            if alias == name:
                return source.row
        for _, source in self.sources:
            if name in source.row.fields:
                return source.row.get(name)
            if name in source.pseudo_columns:
                return source.pseudo_columns[name]
        return self.parent.find(name) if self.parent else None

    def find_path(self, path: list[str]) -> Value | None:
        """None for a script variable."""
        for alias, source in self.sources:
            if alias == path[0] and path[1:] and path[1] in source.pseudo_columns:
                return source.pseudo_columns[path[1]]
        value = self.find(path[0])
        for name in path[1:]:
            value = value and value.get(name)
        return value

    def find_cte(self, name: str) -> tuple[exp.Expr, "Scope"] | None:
        return self.ctes.get(name) or (self.parent.find_cte(name) if self.parent else None)


@cache
def struct_fields(kind: str) -> dict[str, str]:
    """The fields of a struct or of an array of structs."""
    return {name.lower(): of for name, of in types.members(types.element(kind) or kind)}


def stored_row(access: Access) -> Value:
    def column(path: Leaf, kind: str) -> Value:
        if fields := struct_fields(kind):
            return Value(fields={name: column((*path, name), part) for name, part in fields.items()})
        return Value(frozenset([(access, path)]), keys=((access, path[0]),) if path == (access.key,) else ())

    return Value(fields={name.lower(): column((name.lower(),), t) for name, t in access.schema.items()})
