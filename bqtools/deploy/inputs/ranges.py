"""Find what makes a date's rows depend on the range that the transform is called with. It errs towards finding none."""

import re
from collections.abc import Iterator
from textwrap import shorten

from sqlglot import exp

from bqtools.deploy.inputs.facts import (
    DIALECT,
    TIME_TYPES,
    Mixing,
    Origin,
    Reading,
    Value,
    Variable,
    columns_in,
    origins_of,
    tests_in,
)
from bqtools.deploy.inputs.reach import Gauge, Reaches

# A shard's schema is not fetched, and these tell a GA4 export's rows apart by date.
_EXPORT_DATES = ("event_date", "event_timestamp")
_WINDOW = "or set `lookback_days` or `lookahead_days`, read through `date_filter`, and trim the result with `in_range`"


def range_faults(reading: Reading, dates: list[Value], gauge: Gauge, zone: str) -> Iterator[str]:
    """Each as a phrase that names the expression and the fix. `dates` are the result's columns that may be its date."""
    for name, value in reading.result.columns:
        if value.uses_range and not value.variables:
            yield f"the column {name} is made from start_date or end_date alone: take it from the rows' own date"
    for mixing in mixings_across_dates(reading, dates):
        reaches = Reaches(gauge, reading.conditions[: mixing.conditions_before], zone)
        ranged = [reaches.of(each) for each in reaches.ranged() if each.scan.table and each.scan in mixing.scans]
        if not ranged or not all(reach.is_bounded for reach in ranged):
            continue
        back = max(reach.back for reach in ranged)
        if isinstance(mixing.node, exp.Limit):
            yield f"{quoted(mixing)} counts rows over all dates: use QUALIFY ROW_NUMBER(), partitioned by the date"
        elif (days := _days_before(mixing)) > back:
            yield (
                f"{quoted(mixing)} looks {days} days back, and the transform reads {back:g}: "
                f"set `lookback_days: {days}`, read through `date_filter`, and trim the result with `in_range`"
            )
        elif _takes_every_row(mixing) or not any(reach.spread for reach in ranged):
            clause = "PARTITION BY" if isinstance(mixing.node, exp.Window) else "GROUP BY"
            fix = "or give it a frame of so many days" if any(reach.spread for reach in ranged) else _WINDOW
            yield f"{quoted(mixing)} takes in rows of other dates: add the date to its {clause}, {fix}"


def mixings_across_dates(reading: Reading, dates: list[Value]) -> list[Mixing]:
    """Those that the result depends on, and whose keys do not keep dates apart."""
    dated = _dated_columns(reading, dates)
    used = origins_of(reading.result.whole()).union(
        *(each.origins for each in reading.filters if "JOIN" not in each.clause and each.clause != "ON")
    )
    return [
        mixing for mixing in reading.mixings if mixing in used and not any(_is_daily(k, dated) for k in mixing.keys)
    ]


def quoted(mixing: Mixing) -> str:
    return f"`{shorten(mixing.node.sql(DIALECT, comments=False), 120, placeholder=' ...')}`"


def _dated_columns(reading: Reading, dates: list[Value]) -> set[Origin]:
    tests = [test for condition in reading.conditions for test in tests_in(condition.test)]
    dated: set[Origin] = {column for scan in reading.scans for column in scan.dates}
    for value in (*(test for test in tests if test.uses_range), *dates):
        dated |= value.variables
        # What a window function or aggregate depends on includes its keys, which need be no dates.
        if not any(isinstance(origin, Mixing) for origin in value.origins):
            dated |= value.origins
    return dated


def _is_daily(key: Value, dated: set[Origin]) -> bool:
    """Whether the key may keep dates apart."""
    if _is_coarse(key):
        return False
    is_made_by_rows = any(isinstance(origin, Mixing) for origin in key.origins)
    columns: list[Variable] = [*columns_in(key.origins), *key.variables]
    return is_made_by_rows or any(c in dated or c.type in TIME_TYPES or c.name in _EXPORT_DATES for c in columns)


def _is_coarse(key: Value) -> bool:
    """A week, a month or more."""
    while key.node is None and len(branches := next(iter(key.variables)).branches) == 1:
        [key] = branches
    node = key.node
    if isinstance(node, exp.TimeToStr):
        return (
            node.args["format"].is_string and re.fullmatch(r"(?:%[YymbBQGVUW]|[^%])*", node.text("format")) is not None
        )
    is_cut = isinstance(node, exp.DateTrunc | exp.TimestampTrunc | exp.DatetimeTrunc)
    unit = node.this if isinstance(node, exp.Extract) else node.args.get("unit") if node and is_cut else None
    return (
        unit is not None and re.match(r"'?(?:ISO)?(?:WEEK|MONTH|QUARTER|YEAR)", unit.sql(DIALECT).upper()) is not None
    )


def _days_before(mixing: Mixing) -> int:
    """The length of a frame such as ORDER BY UNIX_DATE(day) RANGE 6 PRECEDING."""
    spec = mixing.node.args.get("spec")
    if spec and mixing.order and isinstance(mixing.order.node, exp.UnixDate) and spec.text("kind").upper() == "RANGE":
        is_back = spec.text("start_side").upper() == "PRECEDING" and not mixing.node.args["order"].expressions[
            0
        ].args.get("desc")
        return int(spec.text("start")) if is_back and spec.text("start").isdigit() else 0
    return 0


def _takes_every_row(mixing: Mixing) -> bool:
    """With no keys and no end to its frame, no window covers it."""
    node = mixing.node
    if mixing.keys or not isinstance(node, exp.Window):
        return False
    spec = node.args.get("spec")
    if spec:
        return "UNBOUNDED" in (spec.text("start").upper(), spec.text("end").upper())
    return node.this.find(exp.Lag, exp.Lead) is None
