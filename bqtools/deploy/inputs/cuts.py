"""How a transform's filters cut its rows to the range: whether they lose a day's rows, or let other days through."""

import re
from collections.abc import Iterator

from sqlglot import exp

from bqtools.deploy.inputs.catalog import Function
from bqtools.deploy.inputs.facts import EXPORT_DATES, Reading, Scan, Value, Variable, columns_in, origins_of, required
from bqtools.deploy.inputs.reach import Reaches
from bqtools.sql.scan import code_of

_NOT_UTC = re.compile(r"(?!Etc/)[A-Z][a-z]+/[A-Z][\w/-]+|[+-](?!00?(?::00)?$)\d\d?(?::\d\d)?")

# What only reads a day out of a column.
_READS_A_DAY = (
    exp.Paren,
    exp.Column,
    exp.Identifier,
    exp.Literal,
    exp.Var,
    exp.DataType,
    exp.Cast,
    exp.Date,
    exp.TsOrDsToDate,
    exp.SafeFunc,
    exp.StrToDate,
    exp.Right,
    exp.Substring,
    exp.RegexpExtract,
)


def cut_faults(reading: Reading, reaches: Reaches, dates: list[Value], *, is_vouched: bool) -> Iterator[str]:
    """`dates` are the result's columns that may be its date. `is_vouched`: the flow states its window."""
    for variable in reaches.ranged():
        if reaches.has_gaps(variable):
            yield (
                f"called for one day, its filter on {_label(variable)} misses rows that a longer range takes in. "
                "Both start_date and end_date are whole days of the range: filter one date with `BETWEEN start_date "
                "AND end_date`, or a timestamp with `>= TIMESTAMP(start_date)` and `< TIMESTAMP(end_date + 1)`"
            )
    for variable in () if is_vouched else _cut_by_local_day(reading, dates):
        reach = reaches.of_scan(variable.scan)
        if variable.scan.table and variable not in variable.scan.dates and reach and reach.back == reach.ahead == 0:
            yield (
                f"it cuts both {variable.scan.table.id} and the local day of {variable.name} to the range, so it loses "
                "a day's rows that are stored under the day before or after: filter with `in_window`, and set "
                "`lookback_days` or `lookahead_days` (to 0 if the source's dates are those local days)"
            )


def is_a_source_date(day: Value, zone: str = "UTC") -> bool:
    """Whether it is the date of a partition or shard that its row comes from, in a flow with this time zone."""
    if len(day.variables) != 1:
        return False
    [variable] = day.variables
    formula = day.formula({variable: exp.column("x")})
    is_elsewhere = any(_NOT_UTC.fullmatch(each.name) and each.name != zone for each in formula.find_all(exp.Literal))
    if is_elsewhere or not all(isinstance(node, _READS_A_DAY) for node in formula.walk()):
        return False
    if variable.branches:
        return all(is_a_source_date(branch, zone) for branch in variable.branches)
    return variable in variable.scan.dates or variable.name == EXPORT_DATES[0]


def dates_from_lookups(reading: Reading, dates: list[Value], by_date: set[Scan]) -> Iterator[str]:
    """The lookups that give the result rows of their own, as a branch of a UNION does."""
    joined = {scan for left, right in reading.joins if by_date & (left | right) for scan in left | right}
    waiting = [(day, False) for day in dates] if len(dates) == 1 else []
    while waiting:
        day, is_in_union = waiting.pop()
        for variable in day.variables:
            waiting += [(branch, is_in_union or len(variable.branches) > 1) for branch in variable.branches]
            if is_in_union and variable.scan.table and variable.scan not in by_date | joined:
                yield str(variable.scan.table.id)


def gives_other_dates(transform: Function, reading: Reading, dates: list[Value], reaches: Reaches) -> bool:
    """Only where it is certain: one filter is all that uses the range, and the result's date comes from its column."""
    uses = [len(re.findall(rf"(?i)\b{name}\b", code_of(transform.sql))) for name in transform.arguments]
    if len(dates) != 1 or uses != [1, 1] or reading.functions or len(ranged := reaches.ranged()) != 1:
        return False
    [day] = dates
    while day.node is None and len(branches := next(iter(day.variables)).branches) == 1 and day.copies:
        [day] = branches
    return day.variables == set(ranged) and not _is_plain(day, reaches) and reaches.leaves_range(day)


def _is_plain(day: Value, reaches: Reaches) -> bool:
    """The common case, which takes no query to tell."""
    reach = reaches.of(next(iter(day.variables)))
    return reach.back == reach.ahead == 0 and is_a_source_date(day)


def _cut_by_local_day(reading: Reading, dates: list[Value]) -> Iterator[Variable]:
    """The columns behind the result's date that are compared with the range in a time zone."""
    own = columns_in(origins_of(dates))
    for test in (test for condition in reading.conditions for test in required(condition.test)):
        if test.uses_range and test.is_exact and len(test.variables) == 1:
            [variable] = test.variables
            literals = test.formula({variable: exp.column("moment")}).find_all(exp.Literal)
            if variable in own and any(_NOT_UTC.fullmatch(each.name) for each in literals):
                yield variable


def _label(variable: Variable) -> str:
    return f"{variable.name} of {variable.scan.table.id}" if variable.scan.table else "a date that it computes"
