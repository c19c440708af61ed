"""A batch of files on its way to BigQuery, as Parquet on local disk."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from datetime import date
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

ROW_GROUP_BYTES = 8_000_000
# The BigQuery client holds up to 100 MB of an upload in memory, so the parts stay well under that.
PART_BYTES = 32_000_000
# A batch is one transaction. It is also the most work that a killed command loses, apart from one large file.
BATCH_BYTES = 2_000_000_000
BATCH_FILES = 20_000
# One statement can change 4,000 partitions.
BATCH_DATES = 3_000

_SCHEMA = pa.schema(
    {
        "file": pa.int64(),
        "position": pa.int64(),
        "data": pa.string(),
        "store": pa.string(),
        "object_name": pa.string(),
        "version": pa.string(),
        "size": pa.int64(),
        "file_date": pa.date32(),
        "events": pa.int64(),
        "events_field": pa.string(),
        "replaces": pa.string(),
    }
)
COLUMNS = {
    field.name: {pa.int64(): "INT64", pa.string(): "STRING", pa.date32(): "DATE"}[field.type] for field in _SCHEMA
}


@dataclass(frozen=True, slots=True)
class StagedFile:
    store: str
    object_name: str
    version: str
    size: int
    file_date: date
    events_field: str | None
    replaces: str | None
    """The `landing_id` that the file had when it was listed."""


class Batch:
    """Rows for a staging table: one for each event, and one without a position for each whole file."""

    def __init__(self, directory: Path) -> None:
        self.files: list[StagedFile] = []
        self.event_counts: list[int] = []
        self._directory = directory
        self._dates: set[date | None] = set()
        self._bytes = 0
        self._numbers: list[int] = []
        self._positions: list[int] = []
        self._events: list[bytes] = []
        self._held_bytes = 0
        self._parts: list[Path] = []
        self._writer: pq.ParquetWriter | None = None

    @property
    def is_full(self) -> bool:
        return self._bytes >= BATCH_BYTES or len(self.files) >= BATCH_FILES or len(self._dates) >= BATCH_DATES

    def add(self, file: StagedFile, events: Iterable[bytes], earlier_date: date | None = None) -> None:
        """Add a whole file. If `events` raises, nothing of the file stays."""
        number, position = len(self.files), 0
        first_part = None
        try:
            for position, event in enumerate(events, 1):
                self._numbers.append(number)
                self._positions.append(position)
                self._events.append(event)
                self._held_bytes += len(event) + 100
                if self._held_bytes >= ROW_GROUP_BYTES:
                    self._write_events()
                    first_part = len(self._parts) - 1 if first_part is None else first_part
        except Exception:
            self._take_back(number, first_part)
            raise
        self.files.append(file)
        self.event_counts.append(position)
        self._dates |= {file.file_date, earlier_date}

    def finish(self) -> Iterator[Path]:
        """The Parquet files that hold the batch."""
        self._write_events()
        files = enumerate(zip(self.files, self.event_counts, strict=True))
        rows = [{"file": number, "events": count, **asdict(file)} for number, (file, count) in files]
        self._write(pa.Table.from_pylist(rows, _SCHEMA))
        self._close_part()
        return iter(self._parts)

    def _take_back(self, number: int, first_part: int | None) -> None:
        while self._numbers and self._numbers[-1] == number:
            del self._numbers[-1], self._positions[-1]
            self._held_bytes -= len(self._events.pop()) + 100
        if first_part is None:
            return
        # Parquet cannot be cut short, so the part in which the file began is written again without it.
        self._close_part()
        mixed = self._parts[first_part].rename(self._directory / "mixed.parquet")
        for part in self._parts[first_part + 1 :]:
            part.unlink()
        del self._parts[first_part:]
        with pq.ParquetFile(mixed) as reader:
            for index in range(reader.num_row_groups):
                numbers = reader.read_row_group(index, ["file"])["file"].to_pylist()
                if keep := len(numbers) - numbers.count(number):
                    self._write(reader.read_row_group(index, use_threads=False).slice(0, keep))
        mixed.unlink()

    def _write_events(self) -> None:
        if count := len(self._events):
            given = {"file": self._numbers, "position": self._positions, "data": self._events}
            columns = [given.get(field.name) or pa.nulls(count, field.type) for field in _SCHEMA]
            self._write(pa.table(columns, schema=_SCHEMA))
            self._bytes += self._held_bytes
            self._numbers, self._positions, self._events, self._held_bytes = [], [], [], 0

    def _write(self, rows: pa.Table) -> None:
        if self._writer and self._parts[-1].stat().st_size >= PART_BYTES:
            self._close_part()
        if not self._writer:
            self._parts.append(self._directory / f"{len(self._parts)}.parquet")
            self._writer = pq.ParquetWriter(
                self._parts[-1], _SCHEMA, compression="zstd", use_dictionary=False, write_statistics=False
            )
        self._writer.write_table(rows)

    def _close_part(self) -> None:
        if self._writer:
            self._writer.close()
            self._writer = None
