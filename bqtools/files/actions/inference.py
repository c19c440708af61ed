"""The type that a field must have where an expression uses it."""

from collections.abc import Callable

from sqlglot import exp
from sqlglot.optimizer.annotate_types import annotate_types

from bqtools.files.actions.values import Kind

_ARITHMETIC = (
    *(exp.Add, exp.Sub, exp.Mul, exp.Div, exp.Neg, exp.Mod, exp.IntDiv, exp.Abs, exp.Sign, exp.Round, exp.Trunc),
    *(exp.Floor, exp.Ceil, exp.Sqrt, exp.Pow, exp.Exp, exp.Ln, exp.Log),
    *(exp.SafeAdd, exp.SafeSubtract, exp.SafeMultiply, exp.SafeDivide),
)
_BY_PARENT: list[tuple[tuple[type, ...], Kind]] = [
    (_ARITHMETIC, "num"),
    ((exp.And, exp.Or, exp.Not, exp.Where), "bool"),
    ((exp.UnixToTime, exp.DateFromUnixDate, exp.BitwiseAnd, exp.BitwiseOr, exp.BitwiseXor, exp.Interval), "int"),
    ((exp.Unnest, exp.ArraySize, exp.ArrayToString), "array"),
    ((exp.JSONExtract, exp.JSONExtractScalar, exp.JSONExtractArray, exp.JSONValueArray, exp.JSONType), "json"),
    ((exp.Extract, exp.TimestampAdd, exp.TimestampSub, exp.TimestampDiff, exp.TimestampTrunc, exp.Date), "timestamp"),
    ((exp.UnixSeconds, exp.UnixMillis, exp.UnixMicros), "timestamp"),
    ((exp.DateAdd, exp.DateSub, exp.DateDiff, exp.DateTrunc, exp.TsOrDsToDate), "date"),
]
_BY_SQL_TYPE: list[tuple[set[exp.DType], Kind]] = [
    (exp.DataType.NUMERIC_TYPES, "num"),
    (exp.DataType.TEXT_TYPES, "str"),
    ({exp.DType.BOOLEAN}, "bool"),
    ({exp.DType.DATE}, "date"),
    ({exp.DType.TIMESTAMPTZ}, "timestamp"),
]
_COMPARISONS = (exp.EQ, exp.NEQ, exp.GT, exp.GTE, exp.LT, exp.LTE, exp.NullSafeEQ, exp.NullSafeNEQ, exp.In, exp.Between)
_ORDERINGS = (exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Between, exp.Greatest, exp.Least)
_CHOICES = (exp.Coalesce, exp.Nullif, exp.Greatest, exp.Least, exp.Paren)

Declared = Callable[[exp.Expr], Kind | None]


def wanted(node: exp.Expr, declared: Declared) -> Kind | None:
    """None if the place takes text, or any type. `declared` gives the type of a field that an action has typed."""
    parent = node.parent
    if parent is None:
        return "bool"
    if isinstance(parent, exp.Select) and isinstance(parent.parent, exp.Subquery) and node.arg_key == "expressions":
        return wanted(parent.parent, declared)
    if isinstance(parent, exp.Sum | exp.Avg):
        return "num"
    if isinstance(parent, exp.Max | exp.Min | exp.AnyValue):
        return wanted(parent, declared)
    if isinstance(parent, exp.Is):
        return "bool" if isinstance(parent.expression, exp.Boolean) else None
    if isinstance(parent, _COMPARISONS + _CHOICES):
        kind = _common(list(parent.iter_expressions()), node, declared)
        kind = kind or (wanted(parent, declared) if isinstance(parent, _CHOICES) else None)
        # As text, "10" would come before "9" without a word. As numbers, text at least fails.
        return kind or ("num" if isinstance(parent, _ORDERINGS) and not kind_of(node, declared) else None)
    if isinstance(parent, exp.If | exp.Case):
        return _wanted_in_branch(node, parent, declared)
    if isinstance(parent, exp.Add | exp.Sub) and isinstance(parent.expression, exp.Interval):
        return wanted(parent, declared) or "timestamp"
    if node.arg_key in ("start", "length", "decimals") or (node.arg_key == "expression" and _takes_a_count(parent)):
        return "int"
    return next((kind for classes, kind in _BY_PARENT if isinstance(parent, classes)), None)


def _takes_a_count(node: exp.Expr) -> bool:
    return isinstance(node, exp.Left | exp.Right | exp.DateAdd | exp.DateSub | exp.TimestampAdd | exp.TimestampSub)


def _wanted_in_branch(node: exp.Expr, parent: exp.Expr, declared: Declared) -> Kind | None:
    whole = parent.parent if parent.arg_key == "ifs" and parent.parent else parent
    branches = whole.args.get("ifs") or [whole]
    if node.arg_key != "this":
        results = [each.args.get(key) for each in (*branches, whole) for key in ("true", "false", "default")]
        return _common([each for each in results if each], node, declared) or wanted(whole, declared)
    if isinstance(whole, exp.Case) and whole.this:
        return _common([whole.this, *(branch.this for branch in branches)], node, declared)
    return "bool"


def _common(peers: list[exp.Expr], node: exp.Expr, declared: Declared) -> Kind | None:
    return next(filter(None, (kind_of(peer, declared) for peer in peers if peer is not node)), None)


def kind_of(node: exp.Expr, declared: Declared) -> Kind | None:
    """The type of a whole expression, as far as it is known."""
    if isinstance(node, exp.Column | exp.Dot | exp.Bracket):
        return declared(node)
    if isinstance(node, exp.Unnest):
        # The elements of an array are not coerced, so NUMERIC would not do.
        numbers = [each for each in node.find_all(exp.Literal) if each.is_number]
        if numbers and isinstance(node.expressions[0], exp.Array):
            return "int" if all(each.is_int for each in numbers) else "float"
        return None
    if isinstance(node, (*_CHOICES, exp.Neg, exp.Null)):
        return next(filter(None, (kind_of(each, declared) for each in node.iter_expressions())), None)
    if isinstance(node, exp.Literal) and node.is_number and "e" in node.name.lower():
        return "float"
    if isinstance(node, _ARITHMETIC):
        moved = kind_of(node.this, declared)
        return moved if moved in ("date", "timestamp") else "num"
    found = annotate_types(node.copy(), dialect="bigquery").type
    return next((kind for types, kind in _BY_SQL_TYPE if found and found.this in types), None)
