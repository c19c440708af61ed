"""Keys that are coarser than a day, and how many days around a date it takes to cover their period."""

import math
import re

from sqlglot import exp

from bqtools.deploy.inputs.facts import DIALECT, Mixing, Value

WEEKDAY = "DAYOFWEEK"
# The most days between two dates of one period. A weekday comes again without end.
_SPANS = {"WEEK": 6, "MONTH": 30, "QUARTER": 91, "YEAR": 365, WEEKDAY: math.inf}
_FORMATS = {"WEEK": "VUW", "MONTH": "mbB", "QUARTER": "Q", "YEAR": "YyG", WEEKDAY: "Aauw"}
_CUTS = (exp.DateTrunc, exp.TimestampTrunc, exp.DatetimeTrunc)
_CALENDAR = (*_CUTS, exp.LastDay, exp.Day, exp.DayOfWeek, exp.Extract, exp.TimeToStr)


def period_of(key: Value) -> str | None:
    """None unless it is a week, a month or more, or a weekday."""
    while key.node is None and len(branches := next(iter(key.variables)).branches) == 1:
        [key] = branches
    node = key.node
    if isinstance(node, exp.DayOfWeek):
        return WEEKDAY
    if isinstance(node, exp.TimeToStr):
        letters = set(re.findall("%(.)", node.text("format")))
        found = [period for period, own in _FORMATS.items() if letters & set(own)]
        is_coarse = node.args["format"].is_string and letters <= set("".join(_FORMATS.values()))
        return next(iter(found), None) if is_coarse and not {"WEEK", WEEKDAY} <= set(found) else None
    unit = node.this if isinstance(node, exp.Extract) else node.args.get("unit") if isinstance(node, _CUTS) else None
    match = re.match(rf"'?(?:ISO)?({'|'.join(_SPANS)})", unit.sql(DIALECT).upper()) if unit else None
    return match[1] if match else None


def is_a_bucket_of_days(key: Value) -> bool:
    """Whether it puts dates together by a rule of its own, as DIV(UNIX_DATE(day), 14) does."""
    if len(key.variables) != 1 or next(iter(key.variables)).type != "DATE":
        return False
    formula = key.formula(dict.fromkeys(key.variables, exp.column("day")))
    counts_periods = any(each.text("unit").upper() != "DAY" for each in formula.find_all(exp.DateDiff))
    is_bucket = any(each.name.upper() == "DATE_BUCKET" for each in formula.find_all(exp.Anonymous))
    return counts_periods or is_bucket or formula.find(exp.IntDiv, exp.Floor, exp.Mod, exp.LastDay) is not None


def span_of(keys: tuple[Value, ...]) -> float:
    """How far apart two dates with the same keys can be. 0 unless all keys are periods."""
    periods = {period_of(key) for key in keys}
    span = min((_SPANS[period] if period else 0 for period in periods), default=0)
    return max(span - 6, 0) if WEEKDAY in periods else span


def uses_calendar(value: Value) -> bool:
    """Whether it may pick or make one date of each period, such as its first or last."""
    if value.node is None:
        return any(uses_calendar(branch) for variable in value.variables for branch in variable.branches)
    is_of_rows = bool(value.variables)
    return is_of_rows and (value.node.find(*_CALENDAR) is not None or any(map(uses_calendar, value.parts.values())))


def open_sides(mixing: Mixing, *, is_by_date: bool) -> tuple[bool, bool]:
    """Whether a row takes in all earlier, and all later, dates with its keys. `is_by_date`: it is ordered by date."""
    node = mixing.node
    spec, order = node.args.get("spec"), node.args.get("order")
    if not isinstance(node, exp.Window):
        return True, True
    if node.this.find(exp.Lag, exp.Lead):
        return False, False
    before, after = (spec.text(end).upper() == "UNBOUNDED" for end in ("start", "end")) if spec else (True, not order)
    if not (order and is_by_date):
        return before or after, before or after
    return (after, before) if order.expressions[0].args.get("desc") else (before, after)


def picks_an_end(mixing: Mixing) -> bool:
    """Whether it may give no more than the first or last date of its period does."""
    function, keys = mixing.node.this, mixing.node.args.get("partition_by") or []
    if isinstance(function, exp.Min | exp.Max):
        return any(column in key.find_all(exp.Column) for column in function.find_all(exp.Column) for key in keys)
    return function.find(exp.FirstValue, exp.LastValue, exp.NthValue) is not None
