"""A job's connection to DuckDB, which holds the values of its variables.

A value lives in a DuckDB variable, a cell, that never changes, and a script's variable is a slot that points to one.
Equal values share a cell. So an expression that reads no table is computed once for the same inputs, also in the later
jobs that get the same connection.
"""

import contextlib
import itertools
import logging
import re
from collections.abc import Callable, Iterator
from datetime import datetime
from typing import Any

from local_bigquery.engine import database

from bqtools.local import parallelism, types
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

    def value(self, expression: str) -> Any:
        sql = self.resolve(f"SELECT {expression}")
        if sql not in self._values or not self._is_constant(sql[6:]):
            [(self._values[sql],)] = self.execute(sql).fetchall()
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
        if key not in self._made or not self._is_constant(sql):
            self._made[key] = self._store(sql, parameters)
        self._slots[slot] = self._made[key]

    def _store(self, sql: str, parameters: Any) -> str:
        """Compute a value and return its cell, which is an earlier one if that holds the same."""
        cell = f"cell:{next(self._numbers)}"
        self.execute(f'SET VARIABLE "{cell}" = {sql}', parameters)
        read = f"getvariable('{cell}')"
        [(name, text)] = self.cursor.execute(f"SELECT typeof({read}), CAST({read} AS VARCHAR)").fetchall()
        self._size += len(sql) + len(text or "") + len(str(parameters))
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


@contextlib.contextmanager
def borrow() -> Iterator[Connection]:
    try:
        connection = IDLE.pop()
    except IndexError:
        connection = Connection(database.connection().cursor())
    try:
        yield connection
    finally:
        if connection.end_script():
            IDLE.append(connection)
        else:
            connection.cursor.close()
