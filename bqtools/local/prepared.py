"""Keep DuckDB's plan of a long query over a few rows, since planning it takes many times as long as running it.

DuckDB plans a prepared statement anew each time if it reads a variable, a table or a table function, names a time
zone, or mentions a parameter twice. So the values of variables and the rows of tables become parameters, each in a WITH
entry of its own, and UNNEST moves from FROM to a select list. One plan then serves all tables with the same columns.
"""

import functools
import itertools
import re
from collections import OrderedDict
from typing import Any, NamedTuple

import duckdb
from local_bigquery.engine.database import quote

from bqtools.local import catalog, parallelism

LONG = 1500
"""The characters from which a query's plan is worth keeping."""
FEW_ROWS = 300
MAX_PLANS = 200
MACRO = "CREATE MACRO _in_utc(x TIMESTAMP) AS CAST(x AS TIMESTAMPTZ), (x TIMESTAMPTZ) AS CAST(x AS TIMESTAMP)"
"""`x AT TIME ZONE 'UTC'`, given that DuckDB's own zone is UTC."""

_STRING, _NAME = r"'[^']*(?:''[^']*)*'", r'"[^"]*"'
_PARENTHESIS = re.compile(rf"{_STRING}|{_NAME}|[()]")
_UNNEST = re.compile(rf"{_STRING}|{_NAME}|(?:(?<=FROM )|(?<=JOIN )|(?<=, ))((?i:UNNEST))\(")
_ALIAS = re.compile(r"( WITH ORDINALITY)?(?= AS \w+\()")
_LAMBDA = re.compile(rf"{_STRING}|{_NAME}|\b((?i:lambda)) ")
_ZONE = re.compile(rf"{_STRING}|{_NAME}| AT TIME ZONE ('UTC'|\0\d+\0)")
_PLACE = re.compile(r"\0(\d+)\0")
_INPUT = re.compile(
    rf"""(?P<value>(?i:getvariable)\('[^']*'\)(?:\.(?:{_NAME}|\w+\b))*|CAST\({_STRING}\ AS\ (?:DATE|TIMESTAMPTZ)\))
      |(?:(?<=FROM\ )|(?<=JOIN\ ))(?P<table>"(?P<project>[^"]+)"\."(?P<dataset>[^"]+)"\."(?P<name>[^"]+)")
       (?P<alias>(?=\ AS\ ))?
      |(?P<foreign>{_NAME}\.{_NAME}\.{_NAME}\(|\$\w|\bTABLESAMPLE\b)
      |{_STRING}|{_NAME}""",
    re.VERBOSE,
)


def closing(sql: str, start: int, depth: int = 0) -> int:
    """Return the position after the parenthesis that closes the one at `start`, or the `depth` that are open there."""
    for token in _PARENTHESIS.finditer(sql, start):
        depth += {"(": 1, ")": -1}.get(token[0], 0)
        if depth == 0:
            return token.end()
    return len(sql)


def array_of(rows: str) -> str:
    """Return an expression for an array of the rows of a table or subquery."""
    return f"(SELECT list(_listed) FROM {rows} AS _listed)"


def rows_in(array: str) -> str:
    """Return a subquery with a row for each struct in an array."""
    return f"(SELECT _listed.* FROM (SELECT unnest({array}) AS _listed))"


class Template(NamedTuple):
    text: str
    """A query, with a `_PLACE` for each mention of an input."""
    inputs: tuple[str, ...]
    """The expression of each input."""
    tables: frozenset[catalog.Reference]


@functools.lru_cache(maxsize=MAX_PLANS)
def _template(query: str) -> Template | None:
    """Return nothing if the query calls a stored macro, has parameters of its own or takes a sample."""
    inputs, tables = dict[str, int](), set[catalog.Reference]()
    parts, done = [], 0
    for found in _INPUT.finditer(query):
        if found["foreign"]:
            return None
        if not (given := found["value"] or (found["table"] and array_of(found["table"]))):
            continue
        place = f"\0{inputs.setdefault(given, len(inputs))}\0"
        if found["table"]:
            tables.add((found["project"], found["dataset"], found["name"]))
            place = rows_in(place) + (f" AS {quote(found['name'])}" if found["alias"] is None else "")
        parts += [query[done : found.start()], place]
        done = found.end()
    return Template("".join(parts) + query[done:], tuple(inputs), frozenset(tables))


def _without_table_functions(sql: str) -> str:
    for found in reversed([found for found in _UNNEST.finditer(sql) if found[1]]):
        end = closing(sql, found.end(1))
        if alias := _ALIAS.match(sql, end):
            array = sql[found.end(1) : end]
            position = f", unnest(range(1, len({array}) + 1))" if alias[1] else ""
            sql = f"{sql[: found.start()]}(SELECT unnest({array}){position}){sql[alias.end() :]}"
    return sql


class Input(NamedTuple):
    type: str
    is_utc: bool
    """Whether its value is the name of that zone."""


def _with_parameters(text: str, inputs: tuple[Input, ...]) -> tuple[str, list[int]]:
    """Return a template as a query that can be prepared, and the input that each of its parameters takes."""
    utc = {"'UTC'", *(f"\0{index}\0" for index, given in enumerate(inputs) if given.is_utc)}
    text = _without_table_functions(_ZONE.sub(lambda zone: "._in_utc()" if zone[1] in utc else zone[0], text))
    lambdas = [range(found.start(), closing(text, found.start(), 1)) for found in _LAMBDA.finditer(text) if found[1]]
    order, entries = list[int](), dict[int, str]()

    def parameter(index: int) -> str:
        order.append(index)
        return f"CAST(${len(order)} AS {inputs[index].type})"

    def read(place: re.Match[str]) -> str:
        index = int(place[1])
        if any(place.start() in span for span in lambdas):  # A lambda can hold no subquery.
            return parameter(index)
        if index not in entries:
            entries[index] = f"_input{index} AS MATERIALIZED (SELECT {parameter(index)} AS _given)"
        return f"(SELECT _given FROM _input{index})"

    text = _PLACE.sub(read, text)
    return (f"WITH {', '.join(entries.values())} ({text})" if entries else text), order


class Kept(NamedTuple):
    name: str
    order: list[int]


class KeptPlans:
    """The plans of one DuckDB cursor. A query gets one when it comes for the second time."""

    def __init__(self, cursor: Any) -> None:
        self._cursor = cursor
        self._seen: set[int] = set()
        self._kept: OrderedDict[tuple[str, tuple[Input, ...]], Kept | None] = OrderedDict()
        self._numbers = itertools.count()

    def __len__(self) -> int:
        return len(self._kept)

    def call(self, query: str) -> str | None:
        """Return a statement that gives the query's rows from a kept plan, or None if there is no such plan."""
        template = _template(query) if len(query) >= LONG and "\0" not in query else None
        if template is None or sum(map(parallelism.rows, template.tables)) > FEW_ROWS:
            return None
        if hash(template.text) not in self._seen:
            self._seen.add(hash(template.text))
            return None
        try:
            values = [self._value(index, given) for index, given in enumerate(template.inputs)]
            inputs = self._describe(values)
        except (duckdb.BinderException, duckdb.CatalogException):
            return None
        if not (kept := self._plan(template.text, inputs)):
            return None
        arguments = ", ".join(values[index] for index in kept.order)
        return f"EXECUTE {kept.name}({arguments})" if arguments else f"EXECUTE {kept.name}"

    def _value(self, index: int, expression: str) -> str:
        """An argument of EXECUTE can hold no subquery."""
        if not expression.startswith("(SELECT"):
            return expression
        self._cursor.execute(f'SET VARIABLE "table:{index}" = {expression}')
        return f"getvariable('table:{index}')"

    def _describe(self, values: list[str]) -> tuple[Input, ...]:
        kinds = self._select([f"typeof({value})" for value in values])
        texts = [value for value, kind in zip(values, kinds, strict=True) if kind == "VARCHAR"]
        is_utc = dict(zip(texts, self._select([f"{text} = 'UTC'" for text in texts]), strict=True))
        return tuple(Input(kind, bool(is_utc.get(value))) for value, kind in zip(values, kinds, strict=True))

    def _select(self, items: list[str]) -> Any:
        return self._cursor.execute(f"SELECT {', '.join(items)}").fetchall()[0] if items else ()

    def _plan(self, text: str, inputs: tuple[Input, ...]) -> Kept | None:
        if (text, inputs) not in self._kept:
            self._kept[text, inputs] = self._prepare(*_with_parameters(text, inputs))
        self._kept.move_to_end((text, inputs))
        if len(self._kept) > MAX_PLANS and (oldest := self._kept.popitem(last=False)[1]):
            self._cursor.execute(f"DEALLOCATE {oldest.name}")
        return self._kept[text, inputs]

    def _prepare(self, query: str, order: list[int]) -> Kept | None:
        name = f"kept_{next(self._numbers)}"
        try:
            self._cursor.execute(f"PREPARE {name} AS {query}")
        except duckdb.InterruptException:
            raise
        except duckdb.Error:  # Some functions take only constants.
            return None
        planned = f"SELECT 1 FROM duckdb_prepared_statements() WHERE name = '{name}' AND result_types IS NOT NULL"
        if self._cursor.execute(planned).fetchall():
            return Kept(name, order)
        self._cursor.execute(f"DEALLOCATE {name}")
        return None
