"""Transactions as BigQuery has them: one that changes or deletes rows holds the whole table until it ends."""

import itertools
import threading
from collections import defaultdict
from fnmatch import fnmatchcase
from typing import Any

import duckdb
from local_bigquery.errors import BigQueryError
from local_bigquery.models import Table

from bqtools.local import catalog, quotas
from bqtools.local.catalog import Reference
from bqtools.local.clock import CLOCK

QUEUE_SECONDS = 20
FAILED = (
    "The transaction has failed, and can only be rolled back. "
    "BigQuery lets a handler carry on with a transaction; the embedded engine cannot."
)
_changed = threading.Condition(catalog.LOCK)
_order = itertools.count()
_holders: dict[Reference, "Transaction"] = {}
_last_mutation: dict[Reference, int] = {}


def aborted(table: str) -> Exception:
    message = f"Transaction is aborted due to concurrent update against table {table}."
    return BigQueryError("invalidQuery", message)  # type: ignore[no-any-return]


def queue(reference: Reference) -> None:
    """Make DML outside a transaction wait for the transaction that holds its table."""
    with _changed:
        if not _changed.wait_for(lambda: reference not in _holders, QUEUE_SECONDS):
            message = f"Could not serialize access to table {'.'.join(reference)} due to concurrent update"
            raise BigQueryError("invalidQuery", message)


def publish(reference: Reference, partitions: set[str | None], mutated: bool) -> None:
    """Record a committed write."""
    with _changed:
        catalog.touch(reference, partitions, same_columns=True)
        if mutated:
            _last_mutation[reference] = next(_order)


class Transaction:
    def __init__(self, cursor: Any) -> None:
        self._cursor = cursor
        self._written: dict[Reference, set[str | None]] = defaultdict(set)
        self.has_writes = False
        self._lost = False
        self.started = CLOCK.now()
        self._restarted_with: dict[Any, Any] | None = None
        with _changed:
            self._position = next(_order)
            self.tables = dict(catalog.RESOURCES[Table])
            self._cursor.execute("BEGIN")

    def wrote(self, reference: Reference, partitions: set[str | None], mutated: bool) -> None:
        with _changed:
            if mutated and (
                _holders.get(reference, self) is not self or _last_mutation.get(reference, -1) > self._position
            ):
                self.abandon()
                raise aborted("{}:{}.{}".format(*reference))
            try:
                quotas.check_transaction({*self._written, reference})
            except BigQueryError:
                self.abandon()
                raise
            if mutated:
                _holders[reference] = self
            self._written[reference] |= partitions

    def check(self) -> None:
        if self._lost:
            raise BigQueryError("invalidQuery", FAILED)

    def check_reads(self, references: set[Reference], reads_temporary: bool) -> None:
        """Refuse a read that would not see what BigQuery's transaction still sees after an error."""
        if references or reads_temporary:
            self.check()
        if self._restarted_with is None:
            return
        for project, dataset, pattern in references:
            then, now = (found.get((project, dataset), {}) for found in (self.tables, self._restarted_with))
            if any(then.get(key) is not now.get(key) for key in {*then, *now} if fnmatchcase(key[2], pattern)):
                raise BigQueryError("invalidQuery", FAILED)

    def commit(self) -> None:
        self.check()
        with _changed:
            try:
                self._cursor.execute("COMMIT")
                for reference, partitions in self._written.items():
                    publish(reference, partitions, _holders.get(reference) is self)
            finally:
                self._release()

    def abandon(self) -> None:
        if not self._lost:
            self._cursor.execute("ROLLBACK")
            self._release()

    def recover(self) -> None:
        """DuckDB refuses everything after an error in a transaction. End its side, so that a handler can run."""
        try:
            self._cursor.execute("SELECT 1").fetchall()
        except duckdb.TransactionException:
            if self.has_writes:
                self.abandon()
            else:
                with _changed:
                    self._cursor.execute("ROLLBACK; BEGIN")
                    self._restarted_with = dict(catalog.RESOURCES[Table])

    def _release(self) -> None:
        with _changed:
            self._lost = True
            for reference in [reference for reference, holder in _holders.items() if holder is self]:
                del _holders[reference]
            _changed.notify_all()
