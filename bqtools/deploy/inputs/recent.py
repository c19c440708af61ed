"""Find that a table or view reads only the last days of an input, so that it loses nothing when older ones expire."""

import math
from collections.abc import Iterator

from sqlglot import exp

from bqtools.deploy.inputs.facts import Reading, Scan, required

_DAYS_IN = {"MINUTE": 1 / 1440, "HOUR": 1 / 24, "DAY": 1, "WEEK": 7, "MONTH": 31, "QUARTER": 92, "YEAR": 366}
_NOW = (exp.CurrentDate, exp.CurrentDatetime, exp.CurrentTimestamp)
_EARLIER = (exp.DateSub, exp.DatetimeSub, exp.TimestampSub)
_LATER = (exp.DateAdd, exp.DatetimeAdd, exp.TimestampAdd)
_STARTS = (exp.DateTrunc, exp.DatetimeTrunc, exp.TimestampTrunc)
# These give the same day in another form.
_CONVERSIONS = (
    exp.Paren,
    exp.Cast,
    exp.Date,
    exp.Timestamp,
    exp.StrToDate,
    exp.TimeToStr,
    exp.TsOrDsToDate,
    exp.TsOrDsToDatetime,
    exp.TsOrDsToTimestamp,
)
_DATE = "bqtools_date"


def recent_days(reading: Reading, scans: list[Scan]) -> int | None:
    """How many days before today these reads of one table reach. None unless a filter is sure to hold back each."""
    reaches = [min(_bounds(reading, scan), default=None) for scan in scans]
    known = [reach for reach in reaches if reach is not None]
    return math.ceil(max(known)) if known and len(known) == len(scans) else None


def _bounds(reading: Reading, scan: Scan) -> Iterator[float]:
    for condition in reading.conditions:
        for test in required(condition.test) if scan in condition.scans and not scan.is_obscured else ():
            if len(test.variables) == 1 and test.variables <= set(scan.dates):
                formula = test.formula(dict.fromkeys(test.variables, exp.column(_DATE))).unnest()
                for later, earlier in _orderings(formula):
                    column = _bare(later)
                    if isinstance(column, exp.Column) and column.name == _DATE and (days := _age(earlier)) is not None:
                        yield max(days, 0)


def _orderings(test: exp.Expr) -> Iterator[tuple[exp.Expr, exp.Expr]]:
    """Pairs whose first is at least the second, if the test holds."""
    if isinstance(test, exp.Between):
        yield test.this, test.args["low"]
    if isinstance(test, exp.GTE | exp.GT | exp.EQ):
        yield test.this, test.expression
    if isinstance(test, exp.LTE | exp.LT | exp.EQ):
        yield test.expression, test.this


def _bare(node: exp.Expr) -> exp.Expr:
    return _bare(node.this) if isinstance(node, _CONVERSIONS) and node.this else node


def _age(node: exp.Expr) -> float | None:
    """The most days that a moment can lie before now, if it is counted from the clock."""
    node = _bare(node)
    if isinstance(node, _NOW):
        return 0
    if isinstance(node, _STARTS):
        step = _length(exp.Literal.number(1), node.text("unit"))
    elif isinstance(node, (*_EARLIER, *_LATER, exp.Sub, exp.Add)):
        interval = node.expression if isinstance(node.expression, exp.Interval) else None
        step = _length(interval.this if interval else node.expression, (interval or node).text("unit") or "DAY")
    else:
        return None
    age = _age(node.this)
    if age is None or step is None:
        return None
    return age - step if isinstance(node, (*_LATER, exp.Add)) else age + step


def _length(count: exp.Expr, unit: str) -> float | None:
    try:
        return int(count.unnest().sql().strip("'")) * _DAYS_IN[unit.upper()]
    except (KeyError, ValueError):
        return None
