"""A source as Python knows it: its rows, and why each row that has left it left. `write` makes the tables match."""

from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from itertools import count
from typing import NamedTuple

from bqtools.sql import literal

DAILY, FRESH, INTRADAY = "", "fresh_", "intraday_"
BEST_FIRST = (DAILY, FRESH, INTRADAY)
PARTITIONING = {"days": "day", "hours": "TIMESTAMP_TRUNC(moment, HOUR)"}
COLUMNS = "(id INT64, day DATE, moment TIMESTAMP)"


class Row(NamedTuple):
    """A row is its id: a corrected row gets a new one."""

    id: int
    moment: datetime


class Removal(NamedTuple):
    step: str
    source: str
    day: date


@dataclass
class Ledger:
    """The intent behind every row that left a source. The truth is what the sources have, and `retired`."""

    retired: dict[int, Removal] = field(default_factory=dict)
    """Taken by retention."""
    deleted: dict[int, Removal] = field(default_factory=dict)
    """Deleted or corrected on purpose."""
    ids: count = field(default_factory=lambda: count(1))


def rows_sql(rows) -> str:
    listed = ", ".join(f"'{row.id},{row.moment:%F %T}'" for row in sorted(rows))
    return f"""
        SELECT CAST(parts[OFFSET(0)] AS INT64) AS id, DATE(TIMESTAMP(parts[OFFSET(1)])) AS day,
          TIMESTAMP(parts[OFFSET(1)]) AS moment
        FROM (SELECT SPLIT(line) AS parts FROM UNNEST(ARRAY<STRING>[{listed}]) AS line)"""


class Source:
    """`layout` is "shards", or "days" or "hours" for a partitioned table."""

    def __init__(self, bq, name, layout, ledger):
        self.bq, self.name, self.layout, self.ledger = bq, name, layout, ledger
        self.is_sharded = layout == "shards"
        self.id = bq.id(f"{name}_" if self.is_sharded else name)
        self.parts: dict[tuple[date, str], set[Row]] = {}
        self.written: dict[tuple[date, str], set[Row]] = {}
        self.script = []
        self.expires = False
        if not self.is_sharded:
            self.script.append(f"CREATE TABLE `{self.id}` {COLUMNS} PARTITION BY {PARTITIONING[layout]}")

    def days(self) -> list[date]:
        return sorted({day for day, _ in self.parts})

    def rows(self, day) -> list[Row]:
        """A day's rows, from its best kind of shard."""
        return sorted(next((self.parts[day, kind] for kind in BEST_FIRST if (day, kind) in self.parts), ()))

    def add(self, rows, kind=DAILY):
        for row in rows:
            self.parts.setdefault((row.moment.date(), kind), set()).add(row)

    def delete(self, rows, step):
        self._remove(rows, step, self.ledger.deleted)

    def retire(self, rows, step):
        self._remove(rows, step, self.ledger.retired)

    def _remove(self, rows, step, reasons):
        rows = set(rows)
        reasons.update({row.id: Removal(step, self.name, row.moment.date()) for row in rows})
        self.parts = {key: kept for key, part in self.parts.items() if (kept := part - rows)}

    def expire(self, keep_days, now, step):
        """Leave it to the table's partition expiry, which counts from a partition's end."""
        if not self.expires:
            self.script.append(f"ALTER TABLE `{self.id}` SET OPTIONS (partition_expiration_days = {keep_days})")
            self.expires = True
        edge = (now - timedelta(keep_days)).replace(minute=0)
        edge = edge if self.layout == "hours" else edge.replace(hour=0)
        expired = {row for part in self.parts.values() for row in part if row.moment < edge}
        self.retire(expired, step)
        self.written = {key: part - expired for key, part in self.written.items()}

    def truncate(self):
        """The next `write` starts from an empty table, or writes every shard anew."""
        if self.is_sharded:
            self.written = {key: part if key[1] == INTRADAY else set() for key, part in self.written.items()}
        else:
            self.script.append(f"TRUNCATE TABLE `{self.id}`")
            self.written = {}

    def write(self):
        self.script += self._shard_statements() if self.is_sharded else self._table_statements()
        if self.script:
            self.bq.query(";\n".join(self.script))
        for (day, kind), part in self.parts.items():
            if kind == INTRADAY and (arrived := part - self.written.get((day, kind), set())):
                rows = [{"id": row.id, "day": str(day), "moment": f"{row.moment:%F %T}"} for row in arrived]
                assert not self.bq.client.insert_rows_json(self._shard(day, kind), rows)
        self.script, self.written = [], {key: set(part) for key, part in self.parts.items()}

    def _shard(self, day, kind):
        return f"{self.id}{kind}{day:%Y%m%d}"

    def _shard_statements(self):
        for (day, kind), part in self.parts.items():
            if kind == INTRADAY:
                yield f"CREATE TABLE IF NOT EXISTS `{self._shard(day, kind)}` {COLUMNS}"
            elif part != self.written.get((day, kind)):
                yield f"CREATE OR REPLACE TABLE `{self._shard(day, kind)}` AS {rows_sql(part)}"
        for key in sorted(self.written.keys() - self.parts.keys()):
            yield f"DROP TABLE `{self._shard(*key)}`"

    def _table_statements(self):
        before, after = set().union(*self.written.values()), set().union(*self.parts.values())
        if before - after:
            yield f"DELETE FROM `{self.id}` WHERE id IN UNNEST({literal(sorted(row.id for row in before - after))})"
        if after - before:
            yield f"INSERT INTO `{self.id}` (id, day, moment) {rows_sql(after - before)}"

    def read_sql(self, first, last) -> str:
        """A query for the rows between two date expressions."""
        if not self.is_sharded:
            return f"SELECT day, id FROM `{self.id}` WHERE day BETWEEN {first} AND {last}"
        return f"""
            SELECT day, id FROM `{self.id}*`
            WHERE RIGHT(_TABLE_SUFFIX, 8) BETWEEN FORMAT_DATE('%Y%m%d', {first}) AND FORMAT_DATE('%Y%m%d', {last})
            QUALIFY LENGTH(_TABLE_SUFFIX) = MIN(LENGTH(_TABLE_SUFFIX)) OVER (PARTITION BY day)"""
