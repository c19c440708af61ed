"""How many days before and after a date a transform reads, found by evaluating its conditions on dates."""

import math
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import astuple, dataclass
from datetime import date, timedelta
from functools import reduce
from zoneinfo import available_timezones

from google.api_core.exceptions import BadRequest
from google.cloud import bigquery
from sqlglot import exp

from bqtools.deploy.inputs.catalog import INGESTION_TIME, Once
from bqtools.deploy.inputs.facts import (
    DIALECT,
    SUFFIX,
    TIME_TYPES,
    Condition,
    Junction,
    Reading,
    Scan,
    Value,
    Variable,
    required,
    tests_in,
)
from bqtools.library.shards import INFIXES
from bqtools.library.templates import render_template

# The widest window that `run_flow` takes.
MOST_DAYS = 3660
# Both ends of a week, a long month and quarter, and a leap year; and a day far from any date that SQL might name.
_TRIED_DAYS = [
    *(date(2024, 1, day) for day in range(1, 8)),
    *(date(2024, month, day) for month, day in ((2, 29), (3, 1), (7, 1), (8, 31), (9, 30), (12, 31))),
    date(2088, 6, 15),
]
# Both ends of a long ISO year, and of a leap year that starts in any month.
_YEAR_ENDS = [
    date(2019, 12, 30),
    date(2021, 1, 3),
    *(date(2023 + (month < 3), month, 1) for month in range(1, 13)),
    *(date(2024 + (month < 3), month, 1) - timedelta(1) for month in range(1, 13)),
]
_DAY = re.compile(r"'(\d{4})-(\d\d?)-(\d\d?)|\b(\d{4})(\d\d)(\d\d)\b|\((\d{4}), (\d\d?), (\d\d?)\b")
# Without parentheses and quotes.
_PLAIN_BOUNDS = (
    r"day >= {0}(?:start_date|DATE_SUBstart_date, INTERVAL (\d+) DAY) "
    r"day <= {0}(?:end_date|DATE_ADDend_date, INTERVAL (\d+) DAY)"
)


@dataclass(frozen=True)
class Reach:
    """The days around date D that a variable takes when the transform is called for D alone."""

    back: float = math.inf
    ahead: float = math.inf
    window_back: float = math.inf
    """The `lookback_days` that it takes, given that `run_flow` itself widens a local day over UTC partitions."""
    window_ahead: float = math.inf
    spread: float = math.inf
    """0 if all its values lie within one day, whichever day that is."""
    skips: float = 0
    """1 if a call for a range does not read all that calls for its days do."""

    @property
    def is_bounded(self) -> bool:
        return max(self.back, self.ahead) <= MOST_DAYS

    def within(self, other: "Reach") -> "Reach":
        *mine, _ = astuple(self)
        return Reach(*map(min, mine, astuple(other)), skips=max(self.skips, other.skips))  # type: ignore[misc]

    def around(self, anchor: "Reach") -> "Reach":
        """If this is measured from another variable, and that has the reach `anchor`."""
        back, ahead = anchor.back, anchor.ahead
        return Reach(
            self.back + back,
            self.ahead + ahead,
            self.window_back + back,
            self.window_ahead + ahead,
            self.spread + anchor.spread,
        )


SAME_DAY = Reach(0, 0, 0, 0, 0)


def widest(reaches: Iterable[Reach]) -> Reach:
    return reduce(lambda one, other: Reach(*map(max, astuple(one), astuple(other))), reaches)


class Gauge:
    """Evaluates conditions in queries that read no table, and so are free. Flows share most of them."""

    # An answer depends on nothing but the query's text.
    _once = Once()

    def __init__(self, client: bigquery.Client) -> None:
        self._client = client

    def measure(self, condition: exp.Expr, kind: str, anchor_kind: str, zone: str) -> Reach | None:
        """None if BigQuery cannot evaluate it, or if it holds for no date."""
        named = _named_days(condition)
        sql = render_template(
            "scripts/reach.sql",
            condition=condition.sql(DIALECT, comments=False),
            days=_days_to_try(condition),
            named_days=sorted({*named[:1], *named[-1:]}),
            edge=MOST_DAYS + 1,
            is_timed=kind in TIME_TYPES[1:],
            is_utc=kind == "TIMESTAMP",
            is_anchor_timed=anchor_kind in TIME_TYPES[1:],
            zone=zone if "TIMESTAMP" in (kind, anchor_kind) else "UTC",
        )
        return self._once(sql, lambda: self._run(sql))

    def has_gaps(self, condition: exp.Expr) -> bool:
        """Whether it surely holds, for a range, at moments at which it does for none of the range's days."""
        days = _days_to_try(condition)
        sql = render_template("scripts/gaps.sql", condition=condition.sql(DIALECT, comments=False), days=days)

        def run() -> bool:
            with suppress(BadRequest):
                return any(row["has_gaps"] for row in self._client.query_and_wait(sql))
            return False

        return self._once(sql, run)

    def _run(self, sql: str) -> Reach | None:
        try:
            [row] = self._client.query_and_wait(sql)
        except BadRequest:
            return None
        if row["back"] is None:
            return None
        return Reach(**{name: math.inf if days >= MOST_DAYS + 1 else days for name, days in row.items()})


class Reaches:
    """The reach of the variables of one transform, under some of its conditions."""

    def __init__(self, gauge: Gauge, conditions: list[Condition], zone: str) -> None:
        self._gauge, self._zone = gauge, zone
        self._conditions: dict[Variable, list[Junction | Value]] = {}
        for condition in conditions:
            for variable in {each for test in tests_in(condition.test) for each in test.variables}:
                if variable.scan in condition.scans:
                    self._conditions.setdefault(variable, []).append(condition.test)
        self._known: dict[Variable, Reach] = {}
        self._unsure: set[Variable] = set()

    def of_scan(self, scan: Scan) -> Reach | None:
        """None if a condition ties its dates to the range, but not in a way that can be evaluated."""
        return self.of_columns(scan, scan.dates)

    def of_columns(self, scan: Scan, dates: list[Variable]) -> Reach | None:
        """The same, if these are the scan's dates."""
        reach = reduce(Reach.within, map(self.of, dates), Reach())
        is_unsure = scan.is_obscured or not dates or any(self._is_unsure(each) for each in dates)
        return reach if reach.is_bounded or not is_unsure else None

    def ranged(self) -> list[Variable]:
        """The variables that a condition compares with the range."""
        return [
            variable
            for variable, tests in self._conditions.items()
            if any(each.uses_range and variable in each.variables for test in tests for each in tests_in(test))
        ]

    def has_gaps(self, variable: Variable) -> bool:
        """Whether calls for single days miss values of it that a call for a range takes in."""
        tests = Junction(exp.And, tuple(self._conditions[variable]))
        is_date = variable.type in TIME_TYPES or (variable.name == SUFFIX and not _repeats(variable))
        if not is_date or _plain_reach(tests, variable):
            return False
        moment = _stand_in(variable, "moment", "")
        if variable.type in TIME_TYPES[1:] and (variable.name == INGESTION_TIME or not variable.scan.table):
            # It may never be other than midnight.
            moment = exp.maybe_parse(f"{variable.type}(DATE(moment))", dialect=DIALECT)
        formula = _weakened(tests, {variable: moment})
        if formula is None or (variable.name == SUFFIX and not _names_days(tests, variable)):
            return False
        return self._gauge.has_gaps(formula)

    def is_cut_short(self, variable: Variable, dates: set[Variable]) -> bool:
        """Whether a join to one of the `dates` asks for more days of it than its filter on the range lets through."""
        tests = Junction(exp.And, tuple(self._conditions.get(variable, [])))
        read, asked = self.of(variable), []
        for anchor in self._anchors(variable):
            if anchor in dates and anchor.scan is not variable.scan and SUFFIX not in (variable.name, anchor.name):
                names = {variable: _stand_in(variable, "moment", ""), anchor: _stand_in(anchor, "anchor", "")}
                formula = _weakened(tests, names)
                asked.append(
                    formula and self._gauge.measure(formula, variable.type or "", anchor.type or "", self._zone)
                )
        needs = [reach for reach in asked if reach]
        return bool(needs) and all(reach.back > read.back or reach.ahead > read.ahead for reach in needs)

    def leaves_range(self, day: Value) -> bool:
        """Whether a row that passes the conditions can give this value of one variable a day outside the range."""
        [variable] = day.variables
        names = {variable: _stand_in(variable, "moment", "")}
        passes = _weakened(Junction(exp.And, tuple(self._conditions.get(variable, []))), names)
        if passes is None or not day.is_exact or _repeats(variable):
            return False
        outside = f"DATE({day.formula(names).sql(DIALECT, comments=False)}) NOT BETWEEN start_date AND end_date"
        condition = exp.And(this=passes, expression=exp.maybe_parse(outside, dialect=DIALECT))
        return self._gauge.measure(condition, variable.type or "", "", self._zone) is not None

    def of(self, variable: Variable) -> Reach:
        if variable not in self._known:
            self._known[variable] = self._reach(variable, frozenset())
        return self._known[variable]

    def _anchors(self, variable: Variable) -> list[Variable]:
        tests = [each for test in self._conditions.get(variable, []) for each in tests_in(test)]
        pairs = [test.variables for test in tests if len(test.variables) == 2 and variable in test.variables]
        return list(dict.fromkeys(other for pair in pairs for other in pair - {variable}))

    def _reach(self, variable: Variable, waiting: frozenset[Variable]) -> Reach:
        if variable in self._known or variable in waiting:
            return self._known.get(variable, Reach())
        waiting |= {variable}
        tests = Junction(exp.And, tuple(self._conditions.get(variable, [])))
        reach = _plain_reach(tests, variable) or self._measured(tests, variable, None, waiting)
        for anchor in self._anchors(variable):
            if not reach.is_bounded:
                reach = reach.within(self._measured(tests, variable, anchor, waiting))
        if variable.branches and not reach.is_bounded:
            reach = reach.within(widest(self._of_branch(variable, each, waiting) for each in variable.branches))
        if reach.is_bounded:
            self._known[variable] = reach
        return reach

    def _of_branch(self, variable: Variable, branch: Value, waiting: frozenset[Variable]) -> Reach:
        equal = Value.comparison(exp.EQ, Value.of_column(variable), branch)
        return self._measured(equal, variable, next(iter(branch.variables), None), waiting)

    def _measured(
        self, test: Junction | Value, variable: Variable, anchor: Variable | None, waiting: frozenset[Variable]
    ) -> Reach:
        base = self._reach(anchor, waiting) if anchor else SAME_DAY
        if math.isinf(min(base.back, base.ahead)):
            return Reach()
        for infix in INFIXES.values() if SUFFIX in (variable.name, anchor and anchor.name) else [""]:
            names = {variable: _stand_in(variable, "moment", infix)}
            names |= {anchor: _stand_in(anchor, "anchor", infix)} if anchor else {}
            if (formula := _weakened(test, names)) is None:
                return Reach()
            if _repeats(variable) or (anchor and _repeats(anchor)):
                break
            kinds = (variable.type or "", (anchor and anchor.type) or "")
            if reach := self._gauge.measure(formula, *kinds, self._zone):
                return reach.around(base) if anchor else reach
        self._unsure.add(variable)
        return Reach()

    def _is_unsure(self, variable: Variable) -> bool:
        """Whether it, or a variable that it is tied to, meets the range in a condition that was not evaluated."""
        tied = [variable]
        for each in tied:
            tests = [one for test in self._conditions.get(each, []) for one in tests_in(test) if each in one.variables]
            ranged = [test for test in tests if test.uses_range]
            if each in self._unsure or any(not test.is_exact or len(test.variables) > 1 for test in ranged):
                return True
            if any(not test.is_exact and self.of(other).is_bounded for test in tests for other in test.variables):
                return True
            tied += [anchor for anchor in self._anchors(each) if anchor not in tied]
        return False


def local_zone(reading: Reading) -> str | None:
    """The one time zone in which the transform takes days from partitions by UTC time, if it does.

    A window would do to read them, but only a flow that knows its zone has the local day after the newest partition.
    """
    moments = {column for scan in reading.scans for column in scan.dates if column.type == "TIMESTAMP"}
    zones = set()
    for test in (test for condition in reading.conditions for test in tests_in(condition.test)):
        if test.uses_range and test.variables and test.variables <= moments:
            formula = test.formula(dict.fromkeys(test.variables, exp.column("moment")))
            zones |= {text.name for text in formula.find_all(exp.Literal) if "/" in text.name}
    return zones.pop() if len(zones) == 1 and zones <= available_timezones() else None


def _named_days(condition: exp.Expr) -> list[date]:
    """The date constants in it, in order, but for those that stand for "never"."""
    days = set()
    for match in _DAY.finditer(condition.sql(DIALECT, comments=False)):
        with suppress(ValueError):
            days.add(date(*map(int, filter(None, match.groups()))))
    return sorted(day for day in days if 1000 < day.year < 9000)


def _days_to_try(condition: exp.Expr) -> list[date]:
    """A condition may behave differently at a date that it names, and on either side of it."""
    named = _named_days(condition)
    near = [day + timedelta(days) for day in named for days in (-1, 0, 1)]
    far = [named[0] - timedelta(2 * MOST_DAYS), named[-1] + timedelta(2 * MOST_DAYS)] if named else []
    is_yearly = re.search("YEAR|QUARTER", condition.sql(DIALECT, comments=False))
    return sorted({*_TRIED_DAYS, *near, *far, *(_YEAR_ENDS if is_yearly else ())})


def _names_days(test: Junction, suffix: Variable) -> bool:
    """Tables by the month or the year have suffixes too."""
    formula = _weakened(test, {suffix: exp.column("suffix")})
    return formula is not None and "%d" in formula.sql(DIALECT)


def _plain_reach(test: Junction | Value, variable: Variable) -> Reach | None:
    """What `date_filter` and `shard_filter` write, and so most transforms, takes no query to tell."""
    is_suffix = variable.name == SUFFIX and not variable.scan.prefix_end
    ranged = [each for each in tests_in(test) if each.uses_range and each.variables == {variable}]
    if not (is_suffix or variable.type == "DATE") or not set(ranged) <= set(required(test)):
        return None
    bounds = " ".join(re.sub(r"[()']", "", each.formula({variable: exp.column("day")}).sql(DIALECT)) for each in ranged)
    match = re.fullmatch(_PLAIN_BOUNDS.format("FORMAT_DATE%Y%m%d, " if is_suffix else ""), bounds)
    if match is None:
        return None
    back, ahead = (int(days or 0) for days in match.groups())
    return Reach(back, ahead, back, ahead, back + ahead) if max(back, ahead) <= MOST_DAYS else None


def _repeats(variable: Variable) -> bool:
    """A wildcard that holds the year leaves a suffix that does not tell the date."""
    return variable.name == SUFFIX and variable.scan.prefix_end.rpartition("_")[2] not in ("", "2", "20")


def _stand_in(variable: Variable, name: str, infix: str) -> exp.Expr:
    """The variable's value at the moment in the column `name`."""
    day = f"DATE({name})"
    if variable.name == SUFFIX:
        own_infix, _, digits = variable.scan.prefix_end.rpartition("_")
        infix = "" if own_infix or digits else infix
        sql = f"CONCAT('{infix}', SUBSTR(FORMAT_DATE('%Y%m%d', {day}), {len(digits) + 1}))"
    else:
        sql = {"TIMESTAMP": name, "DATETIME": f"DATETIME({name})"}.get(variable.type or "", day)
    return exp.maybe_parse(sql, dialect=DIALECT)


def _weakened(test: Junction | Value, names: dict[Variable, exp.Expr]) -> exp.Expr | None:
    """The test without its parts that are about anything else. None if nothing is left."""
    if isinstance(test, Value):
        is_usable = test.is_exact and test.variables == names.keys() and test.uses_range == (len(names) == 1)
        return test.formula(names) if is_usable else None
    operands = [_weakened(operand, names) for operand in test.operands]
    kept = [operand for operand in operands if operand]
    if not kept or (test.operator is exp.Or and len(kept) < len(operands)):
        return None
    return exp.Paren(this=reduce(lambda left, right: test.operator(this=left, expression=right), kept))
