"""Translate GoogleSQL once and run it many times.

A plan is DuckDB SQL that holds no value: variables are read at run time, and so are the shards behind a wildcard and
the rows of a metadata view, which stand in the SQL as late sources.
"""

import functools
import hashlib
import json
import re
import uuid
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any
from urllib.parse import quote, unquote

import duckdb
from local_bigquery import errors
from local_bigquery.catalog import row_access
from local_bigquery.errors import BigQueryError
from local_bigquery.sql import translate as engine
from local_bigquery.sql.dialect import DuckDBDialect
from local_bigquery.sql.rules import STATEMENT_RULES
from sqlglot import exp

from bqtools.local import renaming, types
from bqtools.local.connection import SLOT
from bqtools.local.scope import Scope, UnfilteredRead, Variable
from bqtools.local.types import Node

Rule = Callable[[Node, Scope], None]
SOURCE_RULES: list[Rule] = []
"""These run first, and find out what the tables and function calls in a statement are."""
NAME_RULES: list[Rule] = []
"""These run next, and find out what its other names mean."""
LATE_SOURCES: dict[str, Callable[..., str]] = {}
"""By kind, a function of the scope, a chooser of keys and the source's own arguments that returns a query."""

KEY = "_key"
VALUE = "__value"
MAX_PLANS = 5000
_MARK = uuid.uuid4().hex
_LATE = re.compile(rf"<{_MARK}(\w+) (\S*) ((?:(?!{_MARK}).)*)>{_MARK}", re.DOTALL)


@dataclass
class Plan:
    sql: str
    steps: dict[str, str]
    needs: dict[tuple[Any, ...], Any]
    referenced: set[tuple[str, str, str]]
    unfiltered: tuple[UnfilteredRead, ...]
    collated: dict[str, Any]
    columns: list[tuple[str, str]] | None = field(default=None, compare=False)

    def require_filters(self) -> None:
        for table, column, _ in self.unfiltered:
            raise BigQueryError(
                "invalidQuery",
                f"Cannot query over table '{'.'.join(table)}' without a filter over column(s) '{column}' "
                "that can be used for partition elimination",
            )

    @property
    def value(self) -> str:
        """The SQL of a plan for an expression."""
        return self.sql.removeprefix("SELECT ").removesuffix(f" AS {VALUE}")


_plans: dict[tuple[Any, ...], Plan] = {}


@functools.lru_cache(maxsize=MAX_PLANS)
def _alike(pattern: str, surroundings: object) -> deque[tuple[renaming.Names, Plan]]:
    """The last plans of statements that differ only in names. Callers add to it."""
    return deque(maxlen=4)


@functools.lru_cache(maxsize=MAX_PLANS)
def parse(text: str, expression: bool = False) -> Node:
    """Parse one statement or expression. The tree is shared: do not change it."""
    found = engine.parse(f"SELECT ({text}\n) AS {VALUE}" if expression else text)
    if len(found) != 1:
        raise BigQueryError("invalidQuery", f"Syntax error: Expected one statement but got {len(found)}")
    return found[0]


@functools.lru_cache(maxsize=MAX_PLANS)
def _words(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"\w+", text.lower()))


def sql(node: Node) -> str:
    return str(node.sql(dialect=DuckDBDialect))


def raw(text: str, kind: str | None = None) -> Node:
    """Return a node for finished DuckDB SQL."""
    return typed(exp.Var(this=text), kind)


def typed(node: Node, kind: str | None) -> Node:
    """Tell the translation rules the type of a node, with a cast that is dropped at the end."""
    if kind is None:
        return node
    cast = exp.Cast(this=node, to=types.parse(kind).copy())
    cast.meta["declared"] = kind
    return cast


def late(kind: str, arguments: list[Any], condition: str) -> str:
    return f"<{_MARK}{kind} {quote(json.dumps(arguments))} {condition}>{_MARK}"


def step(scope: Scope, value: str) -> str:
    """Have a constant computed once, before the statement, and return SQL that reads it."""
    slot = "step:" + hashlib.sha256(value.encode()).hexdigest()[:16]
    scope.steps[slot] = value
    return Variable(slot, None).sql


def substitute(text: str, values: dict[str, str]) -> str:
    return SLOT.sub(lambda match: values.get(match[1], match[0]), text) if values else text


def build(tree: Node, scope: Scope) -> Plan:
    scope = scope.but(steps={}, needs={}, referenced=set(), position=0, unfiltered=(), collated={})
    tree = tree.copy()
    for early in (*SOURCE_RULES, *NAME_RULES):
        early(tree, scope)
    for rule in STATEMENT_RULES:
        tree = rule(tree, scope)
    text = engine._rewrite(tree, scope).sql(dialect=DuckDBDialect, copy=False, comments=False)
    return Plan(text, scope.steps, scope.needs, scope.referenced, scope.unfiltered, scope.collated)


def _moved(plan: Plan, move: renaming.Move, surroundings: object) -> Plan | None:
    """Return a plan as it would be for other datasets and tables, if what it looked up is the same there."""
    answers = repr(list(plan.needs.values()))
    tables = {reference[2] for _, reference in plan.needs}
    if plan.unfiltered or not move.is_safe_in([plan.sql, *plan.steps.values()], tables, f"{answers} {surroundings}"):
        return None
    try:
        needs = {(lookup, move.reference(old)): lookup(move.reference(old)) for lookup, old in plan.needs}
    except BigQueryError:
        return None
    if move.text(answers) != repr(list(needs.values())):
        return None
    steps = {slot: move.text(value) for slot, value in plan.steps.items()}
    referenced = set(map(move.reference, plan.referenced))
    return Plan(move.text(plan.sql), steps, needs, referenced, (), plan.collated, plan.columns)


def plan(text: str, scope: Scope, expression: bool = False, derive: Callable[[Node], Node] | None = None) -> Plan:
    """Return the plan of a statement or expression, from the cache if nothing that it rests on has changed.

    Tests run the same SQL in one scratch dataset after another, so a plan also serves where only the names differ.
    With `derive`, the plan is that of the query which it makes of the statement's tree.
    """
    words, connection = _words(text), scope.connection
    surroundings = (
        *(
            expression,
            derive,
            scope.project_id,
            scope.dataset_id,
            scope.time_zone,
            row_access.members(),
            str(scope.functions),
        ),
        tuple(item for item in scope.variables.items() if item[0] in words),
        tuple(scope.parameters.items()),
        str([item for item in connection.temp_columns.items() if _words(item[0]) <= words]),
        str([(name, routine.statement) for name, routine in connection.temp_routines.items()]),
    )
    found = _plans.get((text, surroundings))
    if found and all(lookup(reference) == answer for (lookup, reference), answer in found.needs.items()):
        return found
    if len(_plans) > MAX_PLANS:
        _plans.clear()
    pattern, names = renaming.pattern(text)
    earlier = _alike(pattern, surroundings)
    moves = (_moved(old, renaming.Move(old_names, names), surroundings) for old_names, old in list(earlier))
    if (found := next(filter(None, moves), None)) is None:
        tree = parse(text, expression)
        found = build(derive(tree) if derive else tree, scope)
        earlier.appendleft((names, found))
    _plans[text, surroundings] = found
    return found


def _literal(value: Any) -> str:
    if isinstance(value, datetime):
        return f"CAST('{value.isoformat()}' AS TIMESTAMPTZ)"
    return sql(exp.convert(value))


def _choose(scope: Scope, condition: str, keys: list[str]) -> list[str]:
    """Keep the keys (shard suffixes or table names) that a statement's filter can match."""
    if not condition or not keys:
        return keys
    scope.connection.assign("keys", "from_json($keys, '[\"VARCHAR\"]')", parameters={"keys": json.dumps(keys)})
    try:
        kept = f"ARRAY(SELECT {KEY} FROM unnest(getvariable('keys')) AS _keys({KEY}) WHERE {condition})"
        return sorted(scope.connection.value(kept))
    except (duckdb.BinderException, duckdb.CatalogException):
        return keys


def _fill(text: str, scope: Scope, values: dict[str, str], rows: bool) -> str:
    def source(match: re.Match[str]) -> str:
        choose: Callable[[list[str]], list[str]] = functools.partial(_choose, scope, match[3]) if rows else lambda _: []
        return LATE_SOURCES[match[1]](scope, choose, *json.loads(unquote(match[2])))

    text = substitute(text, values)
    if "('@@" in text:
        system = scope.system | {"project_id": scope.project_id, "dataset_id": scope.dataset_id}
        system["now"] = scope.connection.now()
        text = SLOT.sub(lambda m: _literal(system.get(m[1][2:])) if m[1].startswith("@@") else m[0], text)
    while _MARK in text:
        text = _LATE.sub(source, text)
    return scope.connection.resolve(text)


def prepare(plan: Plan, scope: Scope, text: str | None = None, values: dict[str, str] | None = None) -> str:
    """Compute a plan's constants and return its SQL, or `text`, ready to run.

    With `values` for its arguments, nothing is computed and the SQL is good only for finding its types.
    """
    connection, rows, values = scope.connection, values is None, dict(values or {})
    if rows:
        plan.require_filters()
    if connection.transaction and rows:
        reads_temporary = any(_words(name) <= _words(plan.sql) for name in connection.temp_columns)
        connection.transaction.check_reads(plan.referenced, reads_temporary)
    for slot, value in plan.steps.items():
        value = _fill(value, scope, values, rows)
        if rows:
            try:
                connection.assign(slot, value)
                continue
            except duckdb.InterruptException:
                raise
            except duckdb.Error as error:
                # The constant may be in a branch that is not taken, so its error waits until it is read.
                connection.recover()
                if connection.transaction and connection.transaction.has_writes:
                    raise
                message = types.string(errors.from_duckdb(error).message)
                values[slot] = f"CASE WHEN _raise({message}) IS NULL THEN getvariable('{slot}') END"
        connection.assign(slot, f"(SELECT {value} WHERE false)")
    return _fill(plan.sql if text is None else text, scope, values, rows)


def columns(plan: Plan, scope: Scope, arguments: list[Variable] | None = None) -> list[tuple[str, str]]:
    """Return the names and types of the columns that a plan gives."""
    if plan.columns is None:
        nulls = {argument.slot: types.coerce("NULL", argument.type) for argument in arguments or []}
        plan.columns = scope.connection.describe(prepare(plan, scope, values=nulls))
    return plan.columns


def translate(tree: Node, scope: Scope) -> tuple[str, dict[str, Any]]:
    """Stand in for local-bigquery's `translate`."""
    built = build(tree, scope)
    scope.referenced |= built.referenced
    return prepare(built, scope), {}


def first_word(text: str) -> str:
    return re.split(r"\W", text[:20], maxsplit=1)[0].upper()
