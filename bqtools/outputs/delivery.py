"""Send a table's changed dates to an output, or all of one that is replaced whole."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from datetime import date, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from time import monotonic
from typing import Any

from google.cloud import bigquery
from google.cloud.bigquery.table import RowIterator

from bqtools.cloud.jobs import run_repeatable
from bqtools.cloud.tables import partition_filter
from bqtools.errors import BqtoolsError
from bqtools.library.routines import deployed_id
from bqtools.outputs.due import WHOLE_TABLE, due_dates
from bqtools.outputs.options import Output
from bqtools.sql import ResourceId, identifier, literal
from bqtools.stores import needs_extra
from bqtools.stores.location import object_url
from bqtools.text import date_ranges, plural

with needs_extra():
    import pyarrow as pa
    import pyarrow.parquet as pq

    from bqtools.outputs.posting import Poster, PostError, RowsRefusedError
    from bqtools.stores.objects import StoreError, open_prefix, store_errors

# Recording is a billed statement, so it covers many dates. A killed command repeats at most this much work.
_RECORD_EVERY_SECONDS = 60
_ROW_GROUP_BYTES = 32_000_000
_Send = Callable[[date, str, RowIterator], str | None]


@dataclass
class DeliveryReport:
    output: str
    dates: list[date] = field(default_factory=list)
    """Those delivered; in a dry run, those due."""
    rows: int = 0
    errors: list[str] = field(default_factory=list)
    dry_run: bool = False
    whole_table: bool = False
    """A `kind: table` was delivered, or is due. It has no dates."""

    def add(self, day: date) -> None:
        if day == WHOLE_TABLE:
            self.whole_table = True
        else:
            self.dates.append(day)

    def summary(self) -> str:
        if not self.dates and not self.whole_table:
            return "nothing delivered" if self.errors else "up to date"
        done = "would deliver" if self.dry_run else f"delivered {plural(self.rows, 'row')} of"
        return f"{done} {'the whole table' if self.whole_table else date_ranges(self.dates)}"

    def as_json(self) -> dict[str, Any]:
        return asdict(self)


def deliver(
    client: bigquery.Client,
    output: Output,
    library: str,
    table: ResourceId,
    root: Path = Path(),
    resend: bool = False,
    dry_run: bool = False,
) -> DeliveryReport:
    """Send the dates of `table` that changed since this output last got them, or with `resend` all, oldest first."""
    report = DeliveryReport(output.name, dry_run=dry_run)
    arguments = f"{literal(str(table))}, {literal(output.name)}"
    due = due_dates(client, library, table, output.name, resend=resend, dry_run=dry_run)
    if dry_run or not due:
        for entry in due:
            report.add(date.fromisoformat(entry["day"]))
        return report

    sent: list[dict[str, Any]] = []

    def record() -> None:
        if sent:
            procedure = identifier(deployed_id(library, "export_record_dates"))
            run_repeatable(client, f"CALL {procedure}({arguments}, JSON {literal(json.dumps(sent))})")
            sent.clear()

    metadata, recorded_at = client.get_table(str(table)), monotonic()
    try:
        with _sender(output, table, root) as send:
            for entry in due:
                day = date.fromisoformat(entry["day"])
                rows = client.query_and_wait(_select(metadata, day, output))
                if entry["row_count"] and not rows.total_rows:
                    continue  # No run emptied it: the table has lost it, and the output may have the last copy.
                try:
                    location = send(day, entry["version"], rows)
                except RowsRefusedError as error:
                    report.errors.append(str(error))
                    continue
                sent.append({**entry, "row_count": rows.total_rows, "location": location})
                report.add(day)
                report.rows += rows.total_rows or 0
                if monotonic() - recorded_at > _RECORD_EVERY_SECONDS:
                    record()
                    recorded_at = monotonic()
    except (PostError, StoreError) as error:
        report.errors.append(str(error))
    finally:
        record()
    return report


def _select(table: bigquery.Table, day: date, output: Output) -> str:
    columns = "*" if output.format == "parquet" else "TO_JSON_STRING(bqtools_row) AS line"
    condition = partition_filter(table, (None, None)) if day == WHOLE_TABLE else _on_day(table, day)
    # In a fixed order, a delivery that is repeated has the same batches, and so the same idempotency keys.
    order = " ORDER BY line" if output.is_http else ""
    return f"SELECT {columns} FROM {identifier(table.reference)} AS bqtools_row WHERE {condition}{order}"


def _on_day(table: bigquery.Table, day: date) -> str:
    if not table.time_partitioning or not table.time_partitioning.field:
        raise BqtoolsError(f"{table.reference} is not partitioned on a column: rebuild it with `run --mode full`.")
    column = f"bqtools_row.{identifier(table.time_partitioning.field)}"
    # A string literal compares with a DATE, a DATETIME and a TIMESTAMP alike.
    return f"{column} >= '{day}' AND {column} < '{day + timedelta(days=1)}'"


@contextmanager
def _sender(output: Output, table: ResourceId, root: Path) -> Iterator[_Send]:
    """A call that sends one date, and returns the file that it wrote, if any."""
    if output.is_http:
        with Poster(output, table) as poster:
            yield lambda day, version, rows: poster.send_date(day, version, (r[0] for r in rows), rows.total_rows or 0)
        return
    folder, prefix = open_prefix(f"{output.url.rstrip('/')}/", output, root, create=True)

    def write(day: date, version: str, rows: RowIterator) -> str:
        # One object a date, always under the same name: a store replaces it whole or not at all.
        date_folder = "" if day == WHOLE_TABLE else f"dt={day}/"
        key = f"{prefix}{date_folder}{table.dataset}.{table.name}.{output.format}"
        location = object_url(folder.store, folder.name_prefix + key)
        with TemporaryDirectory(prefix="bqtools-") as directory:
            path = Path(directory, "rows")
            (_write_parquet if output.format == "parquet" else _write_lines)(rows, path)
            with store_errors(f"cannot write {location}"):
                folder.client.put(key, path, chunk_size=16 << 20, max_concurrency=4)
        return location

    yield write


def _write_lines(rows: RowIterator, path: Path) -> None:
    with path.open("wb") as file:
        file.writelines(f"{row[0]}\n".encode() for row in rows)


def _write_parquet(rows: RowIterator, path: Path) -> None:
    if not rows.total_rows:
        pq.write_table(rows.to_arrow(create_bqstorage_client=False), path)
        return
    pages = rows.to_arrow_iterable()
    group = [next(pages)]
    with pq.ParquetWriter(path, group[0].schema) as writer:
        for page in pages:
            if sum(held.nbytes for held in group) >= _ROW_GROUP_BYTES:
                writer.write_table(pa.Table.from_batches(group))
                group.clear()
            group.append(page)
        writer.write_table(pa.Table.from_batches(group))
