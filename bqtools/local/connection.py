"""A job's connection to DuckDB, which holds the values of its variables.

A value lives in a DuckDB variable, a cell, that never changes, and a script's variable is a slot that points to one.
Equal values share a cell. So an expression that reads no table is computed once for the same inputs, also in the later
jobs that get the same connection.
"""

import bisect
import contextlib
import itertools
import logging
import re
import threading
from collections.abc import Callable, Iterator
from datetime import datetime
from typing import Any

import duckdb
from local_bigquery.engine import database

from bqtools.local import parallelism, prepared, types
from bqtools.local.clock import CLOCK
from bqtools.local.transaction import Transaction

LOG = logging.getLogger("bqtools.local")
SLOT = re.compile(r"getvariable\('([^']*)'\)", re.IGNORECASE)
VOLATILE = re.compile(r"\b(UUID|RANDOM|JS_\w+)\(")
MAX_CHARACTERS = 30_000_000
_STORED = re.compile(r'[ (]"[^"]+"\."[^"]+"\.')
_ONLY_SLOT = re.compile(rf"\(*{SLOT.pattern}\)*")


class Connection:
    def __init__(self, cursor: Any) -> None:
        self.cursor = cursor
        self.transaction: Transaction | None = None
        self.temp_routines: dict[str, Any] = {}
        self.temp_columns: dict[str, types.Columns] = {}
        self.statement_time = CLOCK.now()
        self._slots: dict[str, str] = {}
        self._cells: dict[tuple[str, str | None], str] = {}
        self._types: dict[str, str] = {}
        self._lengths: dict[str, int] = {}
        self._measures: dict[str, int] = {}
        self._made: dict[tuple[str, str], str] = {}
        self._values: dict[str, Any] = {}
        self._numbers = itertools.count()
        self._size = 0
        self._kept_plans = prepared.KeptPlans(cursor)

    def resolve(self, sql: str) -> str:
        """Read each slot from the cell that it points to now."""
        return SLOT.sub(lambda match: f"getvariable('{self._slots.get(match[1], match[1])}')", sql)

    def _is_constant(self, sql: str) -> bool:
        return not (VOLATILE.search(sql) or _STORED.search(sql) or (self.temp_columns and "SELECT" in sql))

    def execute(self, sql: str, parameters: Any = None) -> Any:
        sql = self.resolve(sql)
        LOG.debug("%s", sql)
        parallelism.widen_for(self, sql)
        return self.cursor.execute(sql, parameters)

    def query(self, sql: str) -> Any:
        """Run a query, and return the cursor that has its rows."""
        return self._by_kept_plan(self.resolve(sql)) or self.execute(sql)

    def _by_kept_plan(self, query: str) -> Any:
        if not (call := self._kept_plans.call(query)):
            return None
        LOG.debug("%s", query)
        try:
            return self.cursor.execute(call)
        except duckdb.Error as error:
            # The query as it was written has the last word, unless the error has ended its transaction.
            if self.transaction or isinstance(error, duckdb.InterruptException):
                raise
            return None

    def computed(self, subquery: str) -> str:
        """Return a subquery with the same rows, which have been computed already if there is a kept plan for them."""
        cell = self._store_by_kept_plan(prepared.array_of(subquery))
        return prepared.rows_in(f"getvariable('{cell}')") if cell else subquery

    def value(self, expression: str) -> Any:
        sql = self.resolve(f"SELECT {expression}")
        if sql not in self._values or not self._is_constant(sql[6:]):
            [(self._values[sql],)] = self.query(sql).fetchall()
            self._size += len(sql)
        return self._values[sql]

    def assign(self, slot: str, sql: str, kind: str | None = None, parameters: Any = None) -> None:
        """Point a slot at the value of an expression, converted to `kind`."""
        sql = self.resolve(sql)
        copied = _ONLY_SLOT.fullmatch(sql)
        if copied and kind and types.is_exactly(self._types.get(copied[1]), kind):
            self._slots[slot] = copied[1]
            return
        sql = types.coerce(sql, kind) if kind else sql
        key = (sql, str(parameters))
        is_constant = self._is_constant(sql)
        cell = (is_constant and self._made.get(key)) or self._store_by_kept_plan(sql) or self._store(sql, parameters)
        if is_constant and key not in self._made:
            self._made[key] = cell
            self._size += len(sql) + len(str(parameters))
        self._slots[slot] = cell

    def _store_by_kept_plan(self, sql: str) -> str | None:
        """DuckDB cannot prepare a SET, so the value goes by way of its text, if that reads back as the same."""
        found = self._by_kept_plan(f"SELECT typeof(_value), CAST(_value AS VARCHAR) FROM (SELECT {sql} AS _value)")
        if not found:
            return None
        [(name, text)] = found.fetchall()
        if (name, text) not in self._cells:
            with contextlib.suppress(duckdb.ParserException, duckdb.BinderException, duckdb.CatalogException):
                self._store(f"TRY_CAST($text AS {name})", {"text": text})
        return self._cells.get((name, text))

    def _store(self, sql: str, parameters: Any) -> str:
        """Compute a value and return its cell, which is an earlier one if that holds the same."""
        cell = f"cell:{next(self._numbers)}"
        self.execute(f'SET VARIABLE "{cell}" = {sql}', parameters)
        read = f"getvariable('{cell}')"
        [(name, text)] = self.cursor.execute(f"SELECT typeof({read}), CAST({read} AS VARCHAR)").fetchall()
        self._size += len(name) + len(text or "")
        self._types[cell], self._lengths[cell] = name, len(text or "")
        return self._cells.setdefault((name, text), cell)

    def copy(self, source: str, target: str) -> None:
        self._slots[target] = self._slots[source]

    def printed_length(self, slot: str) -> int:
        return self._lengths[self._slots[slot]]

    def measure(self, slot: str, size_of: Callable[[Any], int]) -> int:
        """Return the size of the value in a slot, which is worked out once."""
        if (cell := self._slots[slot]) not in self._measures:
            self._measures[cell] = size_of(self.execute(f"SELECT getvariable('{cell}')").fetchone()[0])
        return self._measures[cell]

    def type_of(self, slot: str) -> str:
        """Return DuckDB's type of the value in a slot."""
        return self._types[self._slots[slot]]

    def describe(self, query: str) -> list[tuple[str, str]]:
        """Return the names and types of a query's columns, without running it."""
        LOG.debug("%s", query)
        relation = self.cursor.sql(self.resolve(query))
        return [(name, types.of_duckdb(kind)) for name, kind in zip(relation.columns, relation.types, strict=True)]

    def now(self) -> datetime:
        return self.transaction.started if self.transaction else self.statement_time

    def recover(self) -> None:
        """Make the cursor usable again after an error."""
        if self.transaction:
            self.transaction.recover()

    def end_script(self) -> bool:
        """Forget what belonged to a script, and tell whether another can use the connection."""
        parallelism.release(self)
        if self.transaction:
            self.transaction.abandon()
        for name in self.temp_columns:
            self.execute(f"DROP TABLE IF EXISTS temp.main.{database.quote(name)}")
        self.transaction, self.temp_routines, self.temp_columns, self._slots = None, {}, {}, {}
        return self._size < MAX_CHARACTERS


IDLE: list[Connection] = []
"""The last has kept the most plans, and is the next to be used."""
_idle_lock = threading.Lock()


@contextlib.contextmanager
def borrow() -> Iterator[Connection]:
    with _idle_lock:
        connection = IDLE.pop() if IDLE else Connection(database.connection().cursor())
    try:
        yield connection
    finally:
        if connection.end_script():
            with _idle_lock:
                bisect.insort(IDLE, connection, key=lambda each: len(each._kept_plans))
        else:
            connection.cursor.close()
