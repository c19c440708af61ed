"""The state of a running job, and the names that a statement can see."""

import logging
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, NamedTuple, Self

from local_bigquery.engine.database import quote
from local_bigquery.sql.translate import Context

from bqtools.local import types
from bqtools.local.clock import CLOCK
from bqtools.local.transaction import Transaction

LOG = logging.getLogger("bqtools.local")


class Variable(NamedTuple):
    """A script variable, query parameter or function argument. Its value is in the DuckDB variable `slot`."""

    slot: str
    type: str | None

    @property
    def sql(self) -> str:
        return f"getvariable('{self.slot}')"


@dataclass
class Connection:
    """What lasts for a script, or for a session."""

    cursor: Any
    transaction: Transaction | None = None
    temp_routines: dict[str, Any] = field(default_factory=dict)
    temp_columns: dict[str, types.Columns] = field(default_factory=dict)
    statement_time: datetime = field(default_factory=CLOCK.now)

    def execute(self, sql: str, parameters: Any = None) -> Any:
        LOG.debug("%s", sql)
        return self.cursor.execute(sql, parameters)

    def value(self, sql: str) -> Any:
        """Return the only value of a statement, which is read to its end so that it is finished."""
        [(value,)] = self.execute(sql).fetchall()
        return value

    def assign(self, slot: str, sql: str, parameters: Any = None) -> None:
        self.execute(f"SET VARIABLE {quote(slot)} = {sql}", parameters)

    def describe(self, query: str) -> list[tuple[str, str]]:
        """Return the names and types of a query's columns, without running it."""
        LOG.debug("%s", query)
        relation = self.cursor.sql(query)
        return [(name, types.of_duckdb(kind)) for name, kind in zip(relation.columns, relation.types, strict=True)]

    def now(self) -> datetime:
        return self.transaction.started if self.transaction else self.statement_time

    def recover(self) -> None:
        """Make the cursor usable again after an error."""
        if self.transaction:
            self.transaction.recover()


@dataclass
class Scope(Context):  # type: ignore[misc]
    """local-bigquery's translation context, whose `variables` and `parameters` here hold `Variable`s."""

    connection: Connection = None  # type: ignore[assignment]
    depth: int = 0
    """How many functions and views deep the translation is."""
    steps: dict[str, str] = field(default_factory=dict)
    """Constants to compute before the statement that is being translated, by slot."""
    needs: dict[tuple[Any, ...], Any] = field(default_factory=dict)
    """The look-ups, with their answers, that the translation rests on."""

    def but(self, **changes: Any) -> Self:
        return replace(self, **changes)

    def need(self, lookup: Any, *arguments: Any) -> Any:
        """Look something up, and have the statement translated again once the answer differs."""
        answer = self.needs[lookup, *arguments] = lookup(*arguments)
        return answer

    def reference(self, name: str) -> tuple[str, str, str]:
        """Complete a dotted name with the default project and dataset."""
        parts = name.replace("`", "").rsplit(".", 2)
        project, dataset, last = [self.project_id, self.dataset_id][: 3 - len(parts)] + parts
        return project, dataset, last
