"""What reading a transform's SQL tells: its reads of tables, and what each value is made from."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from sqlglot import exp
from sqlglot.errors import SqlglotError
from sqlglot.optimizer.annotate_types import annotate_types

from bqtools.deploy.inputs.catalog import Function, Table
from bqtools.sql import ResourceId

DIALECT = "bigquery"
SUFFIX = "_table_suffix"
EVERY_COLUMN = "*"
TIME_TYPES = ("DATE", "DATETIME", "TIMESTAMP")
# A shard's schema is not fetched, and these tell a GA4 export's rows apart by date.
EXPORT_DATES = ("event_date", "event_timestamp")
_TAKE_NULLS = (exp.Coalesce, exp.If, exp.Case, exp.Is, exp.NullSafeEQ, exp.NullSafeNEQ, exp.Connector)


@dataclass(eq=False)
class Scan:
    """One read of a table. A table that the SQL names twice has two. With no table: values that the SQL makes."""

    table: Table | None = None
    views: tuple[ResourceId, ...] = ()
    """The views that it lies behind, outermost first."""
    prefix_end: str = ""
    """What its wildcard has after the prefix of the shards, such as `intraday_`."""
    is_obscured: bool = False
    """It lies in SQL that was not understood, so anything may be read of it."""
    dates: list["Variable"] = field(default_factory=list)
    """The columns that tell its partitions or shards apart."""


@dataclass(eq=False)
class Variable:
    """A column of a scan, or a result that is no function of one row."""

    scan: Scan
    name: str = ""
    declared_type: str | None = None
    branches: tuple["Value", ...] = ()
    """It takes no other values than these do."""

    @cached_property
    def type(self) -> str | None:
        return self.declared_type or next(filter(None, (branch.type for branch in self.branches)), None)


@dataclass(eq=False)
class Mixing:
    """A window function, an aggregate or a LIMIT: a row of its result depends on other rows with equal `keys`."""

    node: exp.Expr
    keys: tuple["Value", ...]
    scans: frozenset[Scan]
    conditions_before: int
    """How many of the reading's conditions had been applied."""
    order: "Value | None" = None


Origin = Variable | Mixing


@dataclass(eq=False)
class Value:
    """An expression, with its names resolved."""

    origins: frozenset[Origin] = frozenset()
    """Every column of a table, and every mixing, that it depends on."""
    variables: frozenset[Variable] = frozenset()
    """Those of which it is a function."""
    uses_range: bool = False
    """It is a function of `start_date` or `end_date` too."""
    node: exp.Expr | None = None
    """None for a variable itself."""
    parts: Mapping[int, "Value"] = field(default_factory=dict)
    """The values of the names and subqueries in `node`, by their `id`."""
    is_exact: bool = True
    """`formula` can be evaluated without tables and functions."""
    copies: frozenset["Value"] = frozenset()
    """Values that it passes on unchanged."""

    @classmethod
    def of_column(cls, column: Variable) -> "Value":
        return cls(frozenset([column]), frozenset([column]))

    @classmethod
    def made_from(cls, values: Iterable["Value"], *more: Origin, branches: tuple["Value", ...] = ()) -> "Value":
        """A new variable."""
        origins = origins_of([*values, *branches]) | set(more)
        return cls(origins, frozenset([Variable(Scan(), branches=branches)]))

    @classmethod
    def of_node(cls, node: exp.Expr, parts: Mapping[int, "Value"], *, is_exact: bool = True) -> "Value":
        values = parts.values()
        variables = frozenset(variable for value in values for variable in value.variables)
        is_exact = is_exact and all(value.is_exact for value in values)
        return cls(origins_of(values), variables, any(value.uses_range for value in values), node, parts, is_exact)

    @classmethod
    def comparison(cls, operator: type[exp.Binary], left: "Value", right: "Value") -> "Value":
        node = operator(this=exp.column("l"), expression=exp.column("r"))
        return cls.of_node(node, {id(node.this): left, id(node.expression): right})

    def is_copy_of(self, other: "Value") -> bool:
        return other is self or other in self.copies

    def formula(self, names: Mapping[Variable, exp.Expr]) -> exp.Expr:
        """The expression, with these in place of its variables."""
        if self.node is None:
            [variable] = self.variables
            return names[variable].copy()
        holder = exp.Paren(this=self.node.copy())
        for old, new in list(zip(self.node.dfs(), holder.this.dfs(), strict=True)):
            if id(old) in self.parts:
                new.replace(self.parts[id(old)].formula(names))
        return holder

    @cached_property
    def type(self) -> str | None:
        if self.node is None:
            return next(iter(self.variables)).type
        if self.uses_range and not self.parts:
            return "DATE"
        parts = {
            key: Value(node=exp.cast(exp.null(), part.type) if part.type in TIME_TYPES else exp.column("unknown"))
            for key, part in self.parts.items()
        }
        try:
            found = annotate_types(Value(node=self.node, parts=parts).formula({}), dialect=DIALECT).type
        except SqlglotError:
            return None
        name = found.sql(DIALECT) if found else None
        return name if name in TIME_TYPES else None


def origins_of(values: Iterable[Value]) -> frozenset[Origin]:
    return frozenset[Origin]().union(*(value.origins for value in values))


def columns_in(origins: Iterable[Origin]) -> list[Variable]:
    return [origin for origin in origins if isinstance(origin, Variable)]


@dataclass(frozen=True)
class Junction:
    """AND or OR."""

    operator: type[exp.And] | type[exp.Or]
    operands: tuple["Junction | Value", ...]


def tests_in(test: Junction | Value) -> list[Value]:
    return [test] if isinstance(test, Value) else [each for operand in test.operands for each in tests_in(operand)]


def required(test: Junction | Value) -> list[Value]:
    """The tests in it that must all hold."""
    if isinstance(test, Value):
        return [test]
    return [each for operand in test.operands for each in required(operand)] if test.operator is exp.And else []


def may_pass_without(test: Junction | Value, scan: Scan) -> bool:
    """Whether the test may hold where an outer join has put NULLs for the scan's row."""
    for each in tests_in(test):
        if any(variable.scan is scan for variable in each.variables):
            formula = each.formula({v: exp.column("absent" if v.scan is scan else "other") for v in each.variables})
            if any(c.name == "absent" and c.find_ancestor(*_TAKE_NULLS) for c in formula.find_all(exp.Column)):
                return True
    return False


@dataclass(frozen=True)
class Condition:
    """Rows of these scans that fail the test make no difference to the result."""

    test: Junction | Value
    scans: frozenset[Scan]


@dataclass(frozen=True)
class Filter:
    """A clause that can drop rows of these scans."""

    clause: str
    origins: frozenset[Origin]
    scans: frozenset[Scan]


@dataclass(frozen=True)
class LeftJoin:
    left: frozenset[Scan]
    right: frozenset[Scan]
    equalities: tuple[tuple[Value, Value], ...]


@dataclass(frozen=True)
class Relation:
    """A table or the result of a query."""

    columns: tuple[tuple[str, Value], ...] = ()
    scans: frozenset[Scan] = frozenset()
    """Those whose rows it is made of."""
    open_scans: tuple["OpenScan", ...] = ()
    """Tables whose columns it passes on, though their names are not known."""
    gained: tuple[Value, ...] = ()
    """For each table that it passes on by `*`: the columns that the table may gain."""

    def get(self, name: str) -> Value | None:
        return next((value for column, value in self.columns if column.lower() == name), None)

    def whole(self) -> list[Value]:
        unnamed = (*(each.get(EVERY_COLUMN) for each in self.open_scans), *self.gained)
        return [*(value for _, value in self.columns), *unnamed]


@dataclass(eq=False)
class OpenScan:
    scan: Scan
    origins: frozenset[Origin] = frozenset()
    values: dict[str, Value] = field(default_factory=dict)

    def get(self, name: str) -> Value:
        column = Variable(self.scan, name)
        origins = self.origins | ({column} if self.scan.table else set())
        return self.values.setdefault(name, Value(origins, frozenset([column])))


@dataclass
class Reading:
    """All that is known of one transform."""

    result: Relation = Relation()
    scans: list[Scan] = field(default_factory=list)
    """Those of tables."""
    conditions: list[Condition] = field(default_factory=list)
    filters: list[Filter] = field(default_factory=list)
    joins: list[tuple[frozenset[Scan], frozenset[Scan]]] = field(default_factory=list)
    """The two sides of each."""
    left_joins: list[LeftJoin] = field(default_factory=list)
    optional: set[Scan] = field(default_factory=set)
    """Those for whose rows a LEFT or RIGHT JOIN so far may have put NULLs."""
    mixings: list[Mixing] = field(default_factory=list)
    steering: set[Origin] = field(default_factory=set)
    """What joins, groups and orders rows, whether or not it reaches the result."""
    views: dict[ResourceId, Table] = field(default_factory=dict)
    functions: dict[ResourceId, Function] = field(default_factory=dict)
    behind: dict[ResourceId, set[ResourceId]] = field(default_factory=dict)
    """For each view, the views and functions that it uses, directly or not."""
    direct: set[ResourceId] = field(default_factory=set)
    """The views and functions that are used other than through a view that is declared as a lookup."""
    volatile: dict[str, set[tuple[ResourceId, ...]]] = field(default_factory=dict)
    """Functions such as CURRENT_DATE, each with the views that its calls lie behind."""
    unwatchable: set[str] = field(default_factory=set)
    """What it reads that has no versions, such as INFORMATION_SCHEMA."""
    unparsed: list[str] = field(default_factory=list)
    """The transform, views and functions whose SQL was not understood."""

    @cached_property
    def needed(self) -> frozenset[Origin]:
        """What the result depends on."""
        return origins_of(self.result.whole()).union(self.steering, *(each.origins for each in self.filters))
