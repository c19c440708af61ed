"""Find where a filter on arrival and a filter on a row's own date are about the same row, and put a check there.

A plain filter on the own date would hide the rows that the check is for, so the check takes its place. The filter on
arrival stays as it is, for pruning. Where anything is unsure, the SQL is left alone.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError

from bqtools.config.window_filters import Filter
from bqtools.sql.row_origin import PSEUDO_COLUMNS, below, is_same, over_input, table_of
from bqtools.sql.scan import code_of

_STAND_IN = "bqtools_filter_"


@dataclass(frozen=True)
class _Mark:
    """One place in the text where a macro's filter stands."""

    start: int
    end: int
    filter: Filter


@dataclass(frozen=True)
class _Pair:
    own: _Mark
    arrival: _Mark
    date: str
    """The own date, as SQL over the row that the filter on arrival sees."""
    conditions: list[str]
    is_beside: bool
    """Whether both stand in one WHERE."""


def with_checks(
    sql: str, filters: Mapping[str, Filter], check: Callable[[str, Filter, Sequence[str]], str], destination: str
) -> str:
    marks = _marks(sql, filters)
    stand_ins = {mark: f" {_STAND_IN}{number}() " for number, mark in enumerate(marks)}
    try:
        pairs = list(_pairs(_parsed(_replaced(sql, stand_ins)), marks, destination))
    except SqlglotError:
        return sql
    texts: dict[_Mark, str] = {}
    for pair in pairs:
        condition = check(pair.date, pair.arrival.filter, pair.conditions)
        texts[pair.own] = condition if pair.is_beside else "TRUE"
        if not pair.is_beside:
            written = texts.get(pair.arrival, sql[pair.arrival.start : pair.arrival.end])
            texts[pair.arrival] = f"{written} AND {condition}"
    return _replaced(sql, texts)


def _marks(sql: str, filters: Mapping[str, Filter]) -> list[_Mark]:
    code = code_of(sql)
    any_filter = "|".join(map(re.escape, sorted(filters, key=len, reverse=True)))
    found = re.finditer(rf"(?:(?<![\w.])|(?=\())(?:{any_filter})(?:(?!\w)|(?<=\)))", sql)
    return [_Mark(*match.span(), filters[match[0]]) for match in found if code[match.end() - 1] != " "]


def _replaced(sql: str, texts: Mapping[_Mark, str]) -> str:
    for mark in sorted(texts, key=lambda mark: -mark.start):
        sql = f"{sql[: mark.start]}{texts[mark]}{sql[mark.end :]}"
    return sql


def _parsed(sql: str | None) -> exp.Expr:
    return sqlglot.parse_one(sql or "", read="bigquery")


def _pairs(tree: exp.Expr, marks: list[_Mark], destination: str) -> Iterator[_Pair]:
    for select in tree.find_all(exp.Select):
        own_marks, conditions = _conjuncts(select, "where", marks)
        for mark in own_marks:
            if mark.filter.role == "both":
                yield _Pair(mark, mark, mark.filter.own or "", _texts(conditions), is_beside=True)
            elif mark.filter.role == "own" and (pair := _paired(mark, select, "where", marks, destination)):
                yield pair
        for mark in _conjuncts(select, "having", marks)[0]:
            if mark.filter.role == "own" and (pair := _paired(mark, select, "having", marks, destination)):
                yield pair


def _paired(own: _Mark, start: exp.Select, clause: str, marks: list[_Mark], destination: str) -> _Pair | None:
    """Follow the own date down to the SELECT that filters on arrival."""
    written = _parsed(own.filter.own)
    select: exp.Select | None = start
    date = written if clause == "where" else over_input(written, start, is_having=True)
    conditions: list[exp.Expr] = []
    while select and date:
        found, others = _conjuncts(select, "where", marks)
        conditions += others
        if arrivals := [mark for mark in found if mark.filter.role == "arrival"]:
            arrival = _only_arrival(arrivals)
            if not arrival or not _is_one_row(date, _parsed(arrival.filter.arrival), select, destination):
                return None
            is_beside = select is start and clause == "where"
            text = own.filter.own if is_beside else date.sql("bigquery", comments=False)
            return _Pair(own, arrival, text or "", _texts(conditions), is_beside)
        if select := below(select):
            date = over_input(date, select)
            conditions = [moved for each in conditions if (moved := over_input(each, select))]
    return None


def _conjuncts(select: exp.Select, clause: str, marks: list[_Mark]) -> tuple[list[_Mark], list[exp.Expr]]:
    """The macros' filters, and the other conditions."""
    found, others = [], []
    pending = [select.args[clause].this] if select.args.get(clause) else []
    while pending:
        node = pending.pop().unnest()
        if isinstance(node, exp.And):
            pending += [node.right, node.left]
        elif isinstance(node, exp.Anonymous) and node.name.startswith(_STAND_IN):
            found.append(marks[int(node.name.removeprefix(_STAND_IN))])
        else:
            others.append(node)
    return found, others


def _texts(conditions: list[exp.Expr]) -> list[str]:
    """Those that can be repeated: they read nothing more, and mean the same for every range."""
    texts = (each.sql("bigquery", comments=False) for each in conditions if not each.find(exp.Select))
    return [text for text in texts if not re.search(rf"(?i)\b(?:start_date\b|end_date\b|{_STAND_IN})", text)]


def _only_arrival(arrivals: list[_Mark]) -> _Mark | None:
    certain = [mark for mark in arrivals if _names_partition(_parsed(mark.filter.arrival))] or arrivals
    return certain[0] if len(certain) == 1 else None


def _is_one_row(date: exp.Expr, arrival: exp.Expr, select: exp.Select, destination: str) -> bool:
    """Whether these are two dates of one stored row. A filter that may itself prune is no filter on an own date."""
    names = {column.name.lower() for column in date.find_all(exp.Column)}
    if is_same(date, arrival) or _names_partition(date) or names & {"start_date", "end_date"} or date.find(exp.Select):
        return False
    table = table_of(arrival, select)
    is_source = table is not None and ".".join(part.name for part in table.parts) != destination
    return is_source and table is table_of(date, select)


def _names_partition(node: exp.Expr) -> bool:
    return any(column.name.upper() in PSEUDO_COLUMNS for column in node.find_all(exp.Column))
