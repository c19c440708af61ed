"""Find filters by which a call for one day loses rows of that day."""

import re
from collections.abc import Iterator

from sqlglot import exp

from bqtools.deploy.inputs.facts import Reading, Value, Variable, columns_in, origins_of, required
from bqtools.deploy.inputs.reach import Reaches

_NOT_UTC = re.compile(r"(?!Etc/)[A-Z][a-z]+/[A-Z][\w/-]+|[+-](?!00?(?::00)?$)\d\d?(?::\d\d)?")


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
