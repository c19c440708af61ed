"""The names that an expression can see."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from sqlglot import exp

from bqtools.deploy.inputs.facts import EVERY_COLUMN, Relation, Scan, Value
from bqtools.sql import ResourceId


@dataclass(frozen=True)
class Text:
    """The transform, or the body of a view or function."""

    project: str
    """That of its names with two parts."""
    arguments: Mapping[str, Value | Relation] = field(default_factory=dict)
    views: tuple[ResourceId, ...] = ()
    """The views that it lies behind, outermost first."""
    callers: tuple[ResourceId, ...] = ()


@dataclass(frozen=True)
class Source:
    """An item of a FROM clause."""

    alias: str
    relation: Relation
    pseudo_columns: Mapping[str, Value] = field(default_factory=dict)
    element: Value | None = None
    """For UNNEST: what its alias stands for. It may be a struct, whose fields are then columns."""

    def get(self, name: str) -> Value | None:
        return self.relation.get(name) or self.pseudo_columns.get(name)

    def guesses(self, name: str) -> list[Value]:
        return [each.get(name) for each in self.relation.open_scans]


@dataclass
class Scope:
    text: Text
    queries: Mapping[str, "NamedQuery"] = field(default_factory=dict)
    outer: "Scope | None" = None
    sources: list[Source] = field(default_factory=list)
    merged: dict[str, Value] = field(default_factory=dict)
    """The columns of USING."""
    aliases: dict[str, Value] = field(default_factory=dict)
    """The SELECT list, for the clauses that can name it."""
    windows: Mapping[str, exp.Window] = field(default_factory=dict)
    correlated: list[Value] = field(default_factory=list)
    """What it takes from the queries around it."""
    group_keys: tuple[Value, ...] = ()

    @property
    def scans(self) -> frozenset[Scan]:
        return frozenset(scan for source in self.sources for scan in source.relation.scans)

    def inner(self) -> "Scope":
        return Scope(self.text, self.queries, self)

    def source(self, alias: str) -> Source | None:
        return next((source for source in self.sources if source.alias == alias), None)

    def resolve(self, path: list[str]) -> Value:
        """A column, a field of one, an argument, or a whole row."""
        argument = self.text.arguments.get(path[0])
        if found := self._known(path):
            return found
        if isinstance(argument, Value):
            return _field(argument, path[1:])
        return _field(_one_of(self._guesses(path[0])), path[1:])

    def _known(self, path: list[str]) -> Value | None:
        name, *rest = path
        if value := self.aliases.get(name) or self.merged.get(name):
            return _field(value, rest)
        source = self.source(name)
        if source and rest and not source.element:
            return _field(source.get(rest[0]) or _one_of(source.guesses(rest[0])), rest[1:])
        if source and source.element:
            return _field(source.element, rest)
        column = next(filter(None, (each.get(name) for each in self.sources)), None)
        if source:
            return Value.made_from(source.relation.whole()) if column is None else _or_row(column, source)
        if column:
            return _field(column, rest)
        if found := self.outer and self.outer._known(path):
            self.correlated.append(found)
            # A table whose columns we do not know may have one that hides it.
            rivals = [guess for each in self.sources if each.element is None for guess in each.guesses(name)]
            return _one_of([found, *rivals]) if rivals and not rest else found
        return None

    def _guesses(self, name: str) -> list[Value]:
        own = [guess for source in self.sources for guess in source.guesses(name)]
        outer = self.outer._guesses(name) if self.outer else []
        self.correlated += outer
        return [*own, *outer]


@dataclass(frozen=True)
class NamedQuery:
    """An entry of WITH. It is read anew wherever it is used, since each use may filter it differently."""

    query: exp.Expr | None
    """None where a recursive one names itself."""
    scope: Scope
    is_recursive: bool = False


def _field(value: Value, path: list[str]) -> Value:
    return Value.made_from([value]) if path else value


def _or_row(column: Value, source: Source) -> Value:
    """A name that is both a table's alias and a column."""
    return replace(column, origins=Value.made_from(source.relation.whole()).origins | column.origins)


def _one_of(values: list[Value]) -> Value:
    """If several tables may have the column, nothing is known of which columns are read of them."""
    if len(values) == 1:
        return values[0]
    variables = frozenset(variable for value in values for variable in value.variables)
    wholes = [replace(variable, name=EVERY_COLUMN) for variable in variables if variable.scan.table]
    return replace(Value.made_from(values, *wholes), variables=variables, node=exp.null(), is_exact=False)
