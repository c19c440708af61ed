"""The given tables: their types, their rows and dates, and their place on the engine."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time
from difflib import get_close_matches

from bqtools.library.shards import Shard
from bqtools.sql import identifier
from bqtools.testing.bench import Bench, blaming
from bqtools.testing.inference import Inference, refuse_typos, state_types
from bqtools.testing.names import parsed, table_of
from bqtools.testing.reads import Context, Reads, Relation, Stored, trace
from bqtools.testing.results import Row
from bqtools.testing.scene import Part, Scene
from bqtools.testing.scene import sql_of as transform_of
from bqtools.testing.shapes import PARTITION_DATE, PARTITION_TIME, PSEUDO_COLUMNS, SUFFIX, TIMES, Shape
from bqtools.testing.values import converted, sql_of
from bqtools.testing.written import Keys
from bqtools.text import nearest

_PARTITION = Shape("_PARTITIONTIME", "TIMESTAMP")
# A table needs a column, even if no row or query names one.
_PLACEHOLDER = "bqtools_no_columns"


@dataclass
class Table:
    id: str
    shape: Shape
    parts: list[Part]
    stated: list[Shape] = field(default_factory=list)
    date_columns: list[Shape] = field(default_factory=list)
    """Those that the SQL compares with start_date or end_date."""
    rows: list[Row] = field(default_factory=list)
    """With their pseudo columns under `SUFFIX` or `PARTITION_TIME`."""

    @property
    def is_sharded(self) -> bool:
        return self.id.endswith("*")

    @property
    def is_by_ingestion(self) -> bool:
        return not self.shape.members.keys().isdisjoint((PARTITION_TIME, PARTITION_DATE))

    def written_rows(self) -> Iterator[tuple[Part, Keys]]:
        return ((part, row) for part in self.parts for row in part.given.rows)

    def moments(self) -> Iterator[date]:
        """The dates and times by which its rows are read."""
        names = [column.name for column in self.date_columns if column in self.shape.columns]
        for row in self.rows:
            shard = Shard.parse(row.get(SUFFIX) or "")
            values = [shard.day] if shard else [row.get(PARTITION_TIME), *map(row.get, names)]
            yield from (value for value in values if isinstance(value, date))

    def read_rows(self) -> None:
        for part, keys in self.written_rows():
            row = converted(keys, self.shape)
            pseudo = {key: row.pop(each.name) for key, each in self.shape.members.items() if key in PSEUDO_COLUMNS}
            if self.is_sharded:
                row[SUFFIX] = self._suffix(part, keys, row, pseudo[SUFFIX])
            elif self.is_by_ingestion:
                moment = pseudo.get(PARTITION_TIME) or pseudo.get(PARTITION_DATE)
                moment = moment or self._own_date(keys, row, "partition", "_PARTITIONDATE: 2026-01-31")
                row[PARTITION_TIME] = moment if isinstance(moment, datetime) else datetime.combine(moment, time(), UTC)
            self.rows.append(row)

    def _suffix(self, part: Part, keys: Keys, row: Row, written: str | None) -> str:
        if part.is_one_shard and written is None:
            return part.head
        if written is None:
            return f"{part.head}{self._own_date(keys, row, 'shard', '_TABLE_SUFFIX: 20260131'):%Y%m%d}"
        if part.is_one_shard or not re.fullmatch(r"[\w-]+", written):
            raise keys.place.error(f"{written!r} cannot end the name of a shard of `{part.given.table}`")
        return part.head + re.sub(r"^(\d{4})-(\d\d)-(\d\d)$", r"\1\2\3", written)

    def _own_date(self, keys: Keys, row: Row, what: str, example: str) -> date:
        """A row that does not say where it lies is taken to lie where its only date does."""
        values = [row[column.name] for column in self.shape.columns if column.kind in TIMES]
        dates = {value.date() if isinstance(value, datetime) else value for value in values if value}
        if export_day := Shard.parse(str(row.get("event_date"))):
            dates = {export_day.day}
        if len(dates) != 1:
            raise keys.place.error(f"it is unclear which {what} of {self.shape.name} holds this row: add `{example}`")
        day: date = dates.pop()
        return day

    def create(self, bench: Bench, wildcards: Collection[str] = ()) -> None:
        """Each of `wildcards` gets a shard to match, if only an empty one."""
        with blaming(f"creating {self.id}"):
            if not self.is_sharded:
                self._create_one(bench, self.id, self.rows)
                return
            shards: defaultdict[str, list[Row]] = defaultdict(list)
            for row in self.rows:
                shards[self.id[:-1] + row[SUFFIX]].append(row)
            for prefix in sorted((each[:-1] for each in wildcards), reverse=True):
                if not any(shard.startswith(prefix) for shard in shards):
                    shards[f"{prefix}0"] = []
            bench.drop_shards(self.id[:-1])
            for shard, rows in shards.items():
                self._create_one(bench, shard, rows)

    def _create_one(self, bench: Bench, table: str, rows: list[Row]) -> None:
        definition = f"({self.shape.definitions})"
        columns = {each.name: each for each in self.shape.columns if any(_is_set(row, each) for row in rows)}
        if self.is_by_ingestion:
            is_hourly = any(row[PARTITION_TIME].time() != time() for row in rows)
            definition += f" PARTITION BY {'TIMESTAMP_TRUNC(_PARTITIONTIME, HOUR)' if is_hourly else '_PARTITIONDATE'}"
            columns[PARTITION_TIME] = _PARTITION
        if rows:
            columns = columns or {each.name: each for each in self.shape.columns}
            names = ", ".join(identifier(column.name) for column in columns.values())
            values = (", ".join(sql_of(row.get(key), each) for key, each in columns.items()) for row in rows)
            definition += f";\nINSERT INTO {identifier(table)} ({names}) VALUES ({'), ('.join(values)})"
        bench.create(table, definition)


def _is_set(row: Row, column: Shape) -> bool:
    return row.get(column.name) is not None and (column.kind != "ARRAY" or row[column.name] != [])


class Tables:
    """The given tables of a scene, typed and with their rows read."""

    def __init__(self, scene: Scene, known: Mapping[str, Shape]) -> None:
        self._scene, self._reads = scene, Reads()
        self._inference = Inference(self._reads)
        self.by_id = {id_: self._outlined(Table(id_, known[id_], parts)) for id_, parts in scene.tables.items()}
        self._trace()
        self._inference.settle([table.shape for table in self.by_id.values()])
        dated = {id_ for flow in scene.flows if flow.is_dated for id_ in scene.dated_tables(flow)}
        for table in self.by_id.values():
            if not table.shape.columns:
                table.shape.members[_PLACEHOLDER] = Shape(_PLACEHOLDER, "BOOL")
            table.date_columns = [each for each in table.shape.members.values() if self._reads.is_held_to_range(each)]
            for _, row in table.written_rows():
                refuse_typos(table.shape, row, self._reads, table.stated, is_passed_on=False)
            table.read_rows()
            self._refuse_idle_types(table)
            if table.id in dated and not (table.is_sharded or table.is_by_ingestion):
                _refuse_undated_rows(table)

    def create(self, bench: Bench) -> None:
        written = self._scene.written_ids()
        for table in self.by_id.values():
            table.create(bench, [id_ for id_ in written if id_.endswith("*") and table_of(id_) == table.id])

    def always_null(self) -> list[str]:
        """The columns that the SQL reads, of tables that have rows, and that none of those gives a value."""
        columns = ((table, column) for table in self.by_id.values() if table.rows for column in table.shape.columns)
        return [
            column.name
            for table, column in columns
            if not table.shape.is_closed
            and column in self._reads.uses
            and not any(_is_set(row, column) for row in table.rows)
        ]

    def guesses(self) -> list[str]:
        """What was assumed of the tables, for a test that fails."""
        notes = []
        for label, shapes in {
            "have the types that their values suggest": self._inference.from_values,
            "are NULL in every row, and their types are guessed": self._inference.from_sql,
        }.items():
            if listed := ", ".join(f"{shape.name} {shape.kind}" for shape in shapes if shape in self._reads.uses):
                notes.append(f"These columns {label}: {listed}. To state a type, use `types`.")
        return notes

    def _refuse_idle_types(self, table: Table) -> None:
        """A type for a column that no row gives and no SQL reads was meant for another."""
        if table.shape.is_closed:
            return
        used = {name.lower() for _, row in table.written_rows() for name in row.values}
        used |= {key for key, column in table.shape.members.items() if column in self._reads.uses}
        for types in filter(None, (part.given.types for part in table.parts)):
            for name in (name for name in types.values if name.lower() not in used):
                if table.shape not in self._reads.passed_on or get_close_matches(name.lower(), used, cutoff=0.8):
                    hint = nearest(name, sorted(used))
                    raise types.places[name].error(f"no row gives `{name}`, and the SQL does not read it. {hint}")

    def _outlined(self, table: Table) -> Table:
        if table.parts:
            table.shape.name = f"`{table.parts[0].given.table}`"
        if table.is_sharded:
            table.shape.members[SUFFIX] = Shape("_TABLE_SUFFIX", "STRING")
        for part in table.parts:
            table.stated += state_types(table.shape, part.given.types) if part.given.types else []
        for _, row in table.written_rows():
            self._inference.learn(table.shape, row)
        return table

    def _trace(self) -> None:
        relations: dict[str, Relation] = {id_: Stored(self._reads, [each.shape]) for id_, each in self.by_id.items()}
        for flow in self._scene.flows:
            context = Context(self._reads, flow.destination.project, relations)
            relations[str(flow.destination)] = trace(parsed(transform_of(flow)), context)
        relations[str(self._scene.flow.destination)].pass_on()
        for check in self._scene.checks:
            trace(parsed(check.sql), context)


def _refuse_undated_rows(table: Table) -> None:
    """No range would hold such a row, and a test that expects it to be dropped would pass for the wrong reason."""
    names = {column.name.lower() for column in table.date_columns}
    for _, row in table.written_rows():
        if names and names.isdisjoint(map(str.lower, row.values)):
            column = table.date_columns[0].name
            raise row.place.error(f"the row has no `{column}`, so no range of dates holds it: give it one, or null")
