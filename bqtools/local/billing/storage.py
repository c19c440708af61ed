"""Which shards or partitions an access scans, and the logical size of columns in them."""

from collections import defaultdict
from collections.abc import Collection, Iterable

from local_bigquery.engine.database import quote
from local_bigquery.sql.dialect import BigQueryDialect
from local_bigquery.sql.rules.information_schema import PARTITION_FORMATS
from sqlglot import exp

from bqtools.local import catalog, types
from bqtools.local.billing.values import Access, Leaf, struct_fields
from bqtools.local.observation import Observation
from bqtools.sql import identifier, literal

Sizes = dict[str, dict[Leaf, int]]
"""Bytes by part, then by column."""


class Storage:
    """One table or wildcard, as a statement is about to find it."""

    def __init__(self, statement: Observation, name: str, key: str | None) -> None:
        self.statement, self.name, self.key = statement, name, key
        self.shards: dict[str, str] = {}
        if key == "_table_suffix":
            start = len(name.rpartition(".")[2]) - 1
            self.shards = {table.rpartition(".")[2][start:]: table for table in statement.tables(name)}

    def parts(self, filters: list[exp.Expr]) -> frozenset[str]:
        """The parts that hold a key for which every filter is true."""
        condition = exp.and_(exp.true(), *filters).sql(BigQueryDialect)
        if self.shards and filters:
            # One long literal parses much faster than an array of short ones.
            keys = f"UNNEST(SPLIT({literal(','.join(self.shards))})) AS _table_suffix"
            return self._select(f"SELECT _table_suffix FROM {keys} WHERE {condition}")
        if self.shards:
            return frozenset(self.shards)
        if self.key:
            part = f"IFNULL(FORMAT_DATETIME('{self._format}', DATETIME(`{self.key}`, 'UTC')), '__NULL__')"
            return self._select(f"SELECT DISTINCT {part} FROM {identifier(self.name)} WHERE {condition}")
        return self._select(f"SELECT '' FROM UNNEST([0]) WHERE {condition}") if filters else frozenset([""])

    def covers_whole_parts(self, filters: list[exp.Expr]) -> bool:
        """Whether every part in which the filters match a row holds no other rows."""
        matches = exp.Coalesce(this=exp.and_(exp.true(), *filters), expressions=[exp.false()])
        return self.parts(filters).isdisjoint(self.parts([exp.not_(matches)]))

    def sizes(self, parts: Collection[str], leaves: Collection[Leaf]) -> Sizes:
        if not parts or not leaves:
            return {}
        if not self.shards:
            part = f"coalesce(strftime(\"{self.key}\", '{self._format}'), '__NULL__')" if self.key else "''"
            return self._measure({self.name: part}, leaves, parts)
        # Shards of one shape are measured in one query.
        alike: dict[str, dict[str, str]] = defaultdict(dict)
        for suffix in parts:
            alike[repr(self._columns(self.shards[suffix]))][self.shards[suffix]] = types.string(suffix)
        return {part: row for tables in alike.values() for part, row in self._measure(tables, leaves, parts).items()}

    def _columns(self, table: str) -> dict[str, str]:
        # Thousands of shards may ask, and the catalog answers for stored tables much faster.
        return (
            catalog.columns(self.statement.scope.reference(table))
            if self.shards
            else self.statement.schema(table) or {}
        )

    @property
    def _format(self) -> str:
        return str(PARTITION_FORMATS[(self.statement.table(self.name) or {})["timePartitioning"]["type"]])

    def _select(self, sql: str) -> frozenset[str]:
        return frozenset(part for (part,) in self.statement.query(sql))

    def _measure(self, tables: dict[str, str], leaves: Collection[Leaf], parts: Iterable[str]) -> Sizes:
        """`tables` gives each table a DuckDB expression for the part of a row."""
        schema = {name.lower(): text for name, text in self._columns(next(iter(tables))).items()}
        sums = [
            f"sum({_size(quote(leaf[0]), schema[leaf[0]], leaf[1:])})" if leaf[0] in schema else "0" for leaf in leaves
        ]
        rows = " UNION ALL ".join(
            f"SELECT {part} AS _part, * FROM {self.statement.duckdb_name(table)}" for table, part in tables.items()
        )
        wanted = "" if self.shards else f"WHERE _part IN ({', '.join(map(types.string, parts))})"
        measured = self.statement.duckdb(f"SELECT _part, {', '.join(sums)} FROM ({rows}) {wanted} GROUP BY _part")
        return {part: {leaf: int(size or 0) for leaf, size in zip(leaves, row, strict=True)} for part, *row in measured}


def leaves_of(access: Access) -> set[Leaf]:
    def below(path: Leaf, kind: str) -> set[Leaf]:
        return {leaf for name, part in struct_fields(kind).items() for leaf in below((*path, name), part)} or {path}

    return {leaf for name, text in access.schema.items() for leaf in below((name.lower(),), text)}


def _size(value: str, kind: str, path: Leaf) -> str:
    """A DuckDB expression for the bytes of one leaf below a value. An older shard may lack the leaf."""
    if not path:
        return types.size(value, kind)
    if element := types.element(kind):
        item = f"item{len(path)}"
        return f"list_sum(list_transform({value}, lambda {item}: {_size(item, element, path)}))"
    field = struct_fields(kind).get(path[0])
    return _size(f"({value}).{quote(path[0])}", field, path[1:]) if field else "0"
