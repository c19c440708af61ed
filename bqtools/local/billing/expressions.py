"""Trace an expression to the stored columns that it needs, field by field."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import replace

from sqlglot import exp

from bqtools.local.billing.routines import call_of, definition, parse
from bqtools.local.billing.values import NOTHING, Access, Origin, Reads, Relation, Scope, Value, either
from bqtools.local.observation import Observation

# These hand on the named arguments as they are, so a struct's unused fields stay unread. Others read it whole.
_HANDS_ON: dict[type[exp.Expr], tuple[str, ...]] = {
    **dict.fromkeys(
        (exp.Alias, exp.Paren, exp.Bracket, exp.Window, exp.IgnoreNulls, exp.RespectNulls, exp.Order, exp.Limit),
        ("this",),
    ),
    **dict.fromkeys((exp.AnyValue, exp.HavingMax, exp.ArgMin, exp.ArgMax, exp.FirstValue, exp.LastValue), ("this",)),
    **dict.fromkeys((exp.ArrayAgg, exp.ArrayConcatAgg, exp.ArrayReverse, exp.NthValue, exp.SafeFunc), ("this",)),
    **dict.fromkeys((exp.Coalesce, exp.ArrayConcat), ("this", "expressions")),
    **dict.fromkeys((exp.Array, exp.Unnest), ("expressions",)),
    **dict.fromkeys((exp.Lag, exp.Lead), ("this", "default")),
    exp.If: ("true", "false"),
    exp.Case: ("ifs", "default"),
    exp.PropertyEQ: ("expression",),
}
_NOT_CONSTANT = (exp.Query, exp.AggFunc, exp.Window, exp.Rand, exp.Uuid)
# Google's "Query partitioned tables" lists the functions. Conversions between times are taken to prune, as DATE does.
_PRUNES_THROUGH = (
    *(exp.Paren, exp.And, exp.Or, exp.Not, exp.Is, exp.In, exp.Between, exp.EQ, exp.NEQ),
    *(exp.LT, exp.LTE, exp.GT, exp.GTE, exp.NullSafeEQ, exp.NullSafeNEQ),
    *(exp.DateAdd, exp.DateSub, exp.DateDiff, exp.DateTrunc, exp.DatetimeDiff, exp.DatetimeTrunc),
    *(exp.TimestampAdd, exp.TimestampSub, exp.TimestampDiff, exp.TimestampTrunc),
    *(exp.Date, exp.Datetime, exp.Timestamp, exp.AtTimeZone, exp.TsOrDsToDate, exp.TsOrDsToDatetime),
    exp.TsOrDsToTimestamp,
)


class NotConstantError(Exception):
    """A condition depends on more than constants and the column that is pruned on."""


def path_of(node: exp.Column | exp.Table) -> list[str]:
    return [part.name.lower() for part in node.parts]


def name_of(node: exp.Expr, position: int) -> str:
    name = node.name if isinstance(node, exp.PropertyEQ) else node.output_name
    return name.lower() or f"${position}"


class ExpressionTracer(ABC):
    def __init__(self, catalog: Observation) -> None:
        self.catalog = catalog

    @abstractmethod
    def query(self, node: exp.Expr, scope: Scope) -> Relation: ...

    def reads(self, nodes: Iterable[exp.Expr], scope: Scope) -> Reads:
        return NOTHING.union(*(self.value(node, scope).whole() for node in nodes))

    def value(self, node: exp.Expr, scope: Scope) -> Value:
        if isinstance(node, exp.Column):
            return scope.find_path(path_of(node)) or Value()
        if isinstance(node, exp.Literal | exp.DataType | exp.Identifier):
            return Value()
        if isinstance(node, exp.Query):
            relation = self.query(node, scope)
            is_row = node.unnest().args.get("kind") or not relation.row.fields
            value = relation.row if is_row else relation.row.get(next(iter(relation.row.fields)))
            return Value(value.reads | relation.needs, value.fields)
        if isinstance(node, exp.Exists):
            return Value(self.query(node.this, scope).needs)
        if body := self.inlined(node, scope):
            return self.value(*body)
        if isinstance(node, exp.Dot) and isinstance(node.expression, exp.Identifier):
            return self.value(node.this, scope).get(node.name.lower())
        if isinstance(node, exp.Struct):
            return Value(fields={name_of(part, i): self.value(part, scope) for i, part in enumerate(node.expressions)})
        if isinstance(node, exp.Cast):
            return _renamed(self.value(node.this, scope), node.to)
        scope.has_window |= isinstance(node, exp.Window)
        handed_on = _HANDS_ON.get(type(node), ())
        children = list(node.iter_expressions())
        reads = self.reads((child for child in children if child.arg_key not in handed_on), scope)
        if not handed_on:
            return Value(reads)
        value = either(self.value(child, scope) for child in children if child.arg_key in handed_on)
        return Value(value.reads | reads, value.fields)

    def inlined(self, node: exp.Expr, scope: Scope) -> tuple[exp.Expr, Scope] | None:
        call = call_of(node)
        if not call or not (found := definition(call[0], self.catalog)):
            return None
        values = [replace(self.value(part, scope), origins=(Origin(part, scope),)) for part in call[1]]
        return parse(*found[1:]), Scope(names=dict(zip(found[0], values, strict=True)))

    def narrow(self, accesses: Iterable[Access], condition: exp.Expr, scope: Scope) -> bool:
        """Give each access the parts of a condition that BigQuery prunes on. True if that is all of them."""
        condition, complete = condition.unnest(), True
        if isinstance(condition, exp.And):
            return self.narrow(accesses, condition.left, scope) & self.narrow(accesses, condition.right, scope)
        for access in accesses:
            try:
                access.filters.append(self._formula(condition, scope, access))
            except NotConstantError:
                complete = False
        return complete

    def _formula(self, node: exp.Expr, scope: Scope, access: Access) -> exp.Expr:
        """The expression in terms of the access's key, constants, script variables and parameters."""

        def substitute(part: exp.Expr) -> exp.Expr:
            if isinstance(part, _NOT_CONSTANT):
                raise NotConstantError
            if body := self.inlined(part, scope):
                return exp.Paren(this=self._formula(*body, access))
            if not isinstance(part, exp.Column) or not (value := scope.find_path(path_of(part))):
                return part
            if key := dict(value.keys).get(access):
                return exp.column(key, quoted=True)
            for origin in value.origins:
                if origin.accesses is None or access in origin.accesses:
                    return exp.Paren(this=self._formula(origin.node, origin.scope, access))
            raise NotConstantError

        formula = node.transform(substitute)
        keys = (column for column in formula.find_all(exp.Column) if column.name in (access.key, "_partitiondate"))
        if access.key != "_table_suffix" and not all(map(_is_isolated, keys)):
            raise NotConstantError
        return formula


def _is_isolated(column: exp.Expr) -> bool:
    """Whether only comparisons, and the functions that BigQuery prunes through, stand around the partition column."""
    while around := column.parent:
        if isinstance(around, exp.Extract):
            prunes = around.name.upper() in ("DATE", "YEAR")
        elif isinstance(around, exp.TimeToStr):
            prunes = around.args["format"].name in ("%F", "%Y-%m-%d", "%Y%m%d")
        elif isinstance(around, exp.Cast):
            prunes = around.to.is_type(*exp.DataType.TEMPORAL_TYPES)
        else:
            prunes = isinstance(around, _PRUNES_THROUGH)
        if not prunes:
            return False
        column = around
    return True


def _renamed(value: Value, kind: exp.DataType) -> Value:
    """A cast matches a struct's fields by position."""
    kind = kind.expressions[0] if kind.this == exp.DType.ARRAY and kind.expressions else kind
    names = {part.name.lower(): part.args["kind"] for part in kind.expressions if isinstance(part, exp.ColumnDef)}
    if len(names) != len(value.fields):
        return Value(value.whole())
    fields = zip(names.items(), value.fields.values(), strict=True)
    return Value(value.reads, {name: _renamed(field, part) for (name, part), field in fields})
