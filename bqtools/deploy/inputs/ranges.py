"""Find what makes a date's rows depend on the range that the transform is called with. It errs towards finding none."""

import math
from collections.abc import Iterator
from textwrap import shorten

from sqlglot import exp

from bqtools.deploy.inputs.facts import (
    DIALECT,
    EXPORT_DATES,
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
from bqtools.deploy.inputs.periods import (
    WEEKDAY,
    is_a_bucket_of_days,
    open_sides,
    period_of,
    picks_an_end,
    span_of,
    uses_calendar,
)
from bqtools.deploy.inputs.reach import Gauge, Reaches, widest

_WINDOW = "or set `lookback_days` or `lookahead_days`, read through `date_filter`, and trim the result with `in_range`"


def range_faults(reading: Reading, dates: list[Value], gauge: Gauge, zone: str) -> Iterator[str]:
    """Each as a phrase that names the expression and the fix. `dates` are the result's columns that may be its date."""
    for name, value in reading.result.columns:
        if value.uses_range:
            yield f"the column {name} is made from start_date or end_date: take it from the rows' own date"
    for mixing in mixings_across_dates(reading, dates):
        reaches = Reaches(gauge, reading.conditions[: mixing.conditions_before], zone)
        ranged = [reaches.of(each) for each in reaches.ranged() if each.scan.table and each.scan in mixing.scans]
        if not ranged or not all(reach.is_bounded for reach in ranged):
            continue
        back = max(reach.back for reach in ranged)
        if isinstance(mixing.node, exp.Limit):
            yield f"{quoted(mixing)} counts rows over all dates: use QUALIFY ROW_NUMBER(), partitioned by the date"
        elif (days := days_before(mixing)) > back:
            yield (
                f"{quoted(mixing)} looks {days} days back, and the transform reads {back:g}: "
                f"set `lookback_days: {days}`, read through `date_filter`, and trim the result with `in_range`"
            )
        elif _takes_every_row(mixing) or not any(reach.spread for reach in ranged):
            clause = "PARTITION BY" if isinstance(mixing.node, exp.Window) else "GROUP BY"
            fix = "or give it a frame of so many days" if any(reach.spread for reach in ranged) else _WINDOW
            yield f"{quoted(mixing)} takes in rows of other dates: add the date to its {clause}, {fix}"
        else:
            yield from _period_faults(reading, dates, mixing, reaches)


def mixings_across_dates(reading: Reading, dates: list[Value]) -> list[Mixing]:
    """Those that the result depends on, and whose keys do not keep dates apart."""
    dated = _dated_columns(reading, dates)
    used = origins_of(reading.result.whole()).union(
        *(each.origins for each in reading.filters if "JOIN" not in each.clause and each.clause != "ON")
    )
    return [
        mixing
        for mixing in reading.mixings
        if mixing in used
        and not any(_is_daily(key, dated) for key in mixing.keys)
        and not {"WEEK", WEEKDAY} <= set(map(period_of, mixing.keys))
    ]


def untied_joins(reading: Reading, reaches: Reaches) -> Iterator[str]:
    """Pairs of tables that are each cut to the range and joined on no date. Their ids may yet keep dates apart."""
    tests = [test for condition in reading.conditions for test in tests_in(condition.test)]
    dated = _dated_columns(reading, [])
    ties = [{c.scan for c in (*columns_in(test.origins), *test.variables) if _is_date(c, dated)} for test in tests]
    cut = {each.scan for each in reaches.ranged() if each in each.scan.dates and reaches.of(each).spread == 0}
    for left, right in reading.joins:
        names = [sorted(str(scan.table.id) for scan in side & cut if scan.table) for side in (left, right)]
        if all(names) and not any(tie & left and tie & right for tie in ties):
            yield f"{names[0][0]} and {names[1][0]}"


def short_joins(reading: Reading, dates: list[Value], reaches: Reaches) -> Iterator[str]:
    """Tables of which a join takes in more days around a row's date when the range is longer."""
    own = {*columns_in(origins_of(dates)), *(variable for day in dates for variable in day.variables)}
    for variable in reaches.ranged():
        if variable.scan.table and variable not in own and reaches.is_cut_short(variable, own):
            yield str(variable.scan.table.id)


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
    if period_of(key) or is_a_bucket_of_days(key):
        return False
    is_made_by_rows = any(isinstance(origin, Mixing) for origin in key.origins)
    columns: list[Variable] = [*columns_in(key.origins), *key.variables]
    return is_made_by_rows or any(_is_date(column, dated) for column in columns)


def _is_date(column: Variable, dated: set[Origin]) -> bool:
    return column in dated or column.type in TIME_TYPES or column.name in EXPORT_DATES


def _period_faults(reading: Reading, dates: list[Value], mixing: Mixing, reaches: Reaches) -> Iterator[str]:
    """For a mixing that is keyed by periods alone: the transform must read as much of the period as it takes in."""
    dated, span = _dated_columns(reading, dates), span_of(mixing.keys)
    if not span or not all(dated & {*key.origins, *key.variables} for key in mixing.keys):
        return
    read = widest(reaches.of(each) for each in reaches.ranged() if each.scan in mixing.scans)
    order = mixing.order
    sides = open_sides(mixing, is_by_date=order is not None and _is_daily(order, dated))
    later = [test for each in reading.conditions[mixing.conditions_before :] for test in tests_in(each.test)]
    # A result with one date to a period may lie at either end of it.
    is_for_each_day = (
        isinstance(mixing.node, exp.Window)
        and bool(dates)
        and not picks_an_end(mixing)
        and not any(map(uses_calendar, [*dates, *later, *([order] if order else [])]))
    )
    needed = {"lookback_days": (sides[0], read.back), "lookahead_days": (sides[1], read.ahead)}
    short = [key for key, (is_open, days) in needed.items() if is_open and days < span]
    if not short or (not is_for_each_day and read.back + read.ahead >= span):
        return
    if math.isinf(span):
        yield f"{quoted(mixing)} takes in every such weekday of the range: give it a frame of so many days"
        return
    window = (" and " if is_for_each_day else " or ").join(
        f"`{key}: {span:g}`" for key, (is_open, _) in needed.items() if is_open
    )
    yield (
        f"{quoted(mixing)} takes in more of its period than the transform reads: set {window}, "
        "read through `date_filter`, and trim the result with `in_range`"
    )


def days_before(mixing: Mixing) -> int:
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
