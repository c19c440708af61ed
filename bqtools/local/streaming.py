"""The streaming buffer. Streamed rows are in their table at once, and its metadata leaves them out for a while.

The buffer is a list of batches on the table's resource, each with its time and what it added to each partition.
"""

from datetime import timedelta
from typing import Any

from local_bigquery.catalog import metadata, tables
from local_bigquery.engine import database
from local_bigquery.errors import BigQueryError

from bqtools.local import catalog, scale
from bqtools.local.catalog import Partitions, Reference
from bqtools.local.clock import CLOCK

PARTITION = "__STREAMING_UNPARTITIONED__"
BUFFERED_FOR = timedelta(minutes=90)
NO_RENAME_FOR = timedelta(days=8)


def batches(resource: Any) -> list[dict[str, Any]]:
    return list(getattr(resource, "streamedBatches", []))


def _age(stamp: int) -> timedelta:
    return timedelta(seconds=CLOCK.now().timestamp() - stamp / 1000)


def was_recent(resource: Any) -> bool:
    """Tell whether BigQuery would still refuse to rename a table because of streaming."""
    return hasattr(resource, "lastStreamedTime") and _age(resource.lastStreamedTime) < NO_RENAME_FOR


def buffered(reference: Reference) -> Partitions:
    """Return the rows and bytes in the buffer, by the partition that they count in until they leave it."""
    found: Partitions = {}
    for batch in batches(catalog.table(reference)):
        for key, rows, size in batch["partitions"]:
            rows_so_far, size_so_far = found.get(key, (0, 0))
            found[key] = (rows_so_far + rows, size_so_far + size)
    return found


def _without(whole: Partitions, part: Partitions) -> Partitions:
    left = {}
    for key, (rows, size) in whole.items():
        rows_taken, size_taken = part.get(key, (0, 0))
        if rows > rows_taken:
            left[key] = (rows - rows_taken, size - size_taken)
    return left


def stored(reference: Reference) -> Partitions:
    """Return a table's partitions without the rows in its buffer, at the size that the meter gives them."""
    factor = scale.of(".".join(reference))
    found = _without(catalog.partitions(reference), buffered(reference))
    return {key: (rows, round(size * factor)) for key, (rows, size) in found.items()}


def receive(reference: Reference, before: Partitions) -> None:
    """Put into the buffer what a table holds beyond `before`."""
    catalog.MEASURED.pop(reference, None)
    added = _without(catalog.partitions(reference), before)
    if not added:
        return
    if catalog.ingestion_timed(catalog.table(reference)):
        rows, size = catalog.totals(added)
        _set_ingestion_time(reference, "NULL", f"ORDER BY rowid DESC LIMIT {rows}")
        added = {"__NULL__": (rows, size)}
    with catalog.LOCK:
        resource, now = catalog.table(reference), CLOCK.stamp()
        batch = {"time": now, "partitions": [[key, *counts] for key, counts in added.items()]}
        changes = {"streamedBatches": [*batches(resource), batch], "lastStreamedTime": now}
        metadata.save(resource.model_copy(update=changes), *reference)


def _set_ingestion_time(reference: Reference, value: str, which: str) -> None:
    table = tables.name(*reference)
    database.execute(
        f"UPDATE {table} SET {tables.INGESTION_TIME} = {value} WHERE rowid IN (SELECT rowid FROM {table} {which})"
    )


def flush(reference: Reference, older_than: timedelta = timedelta.min) -> None:
    """Move batches from a table's buffer to their partitions."""
    with catalog.LOCK:
        resource = catalog.table(reference)
        due = [batch for batch in batches(resource) if _age(batch["time"]) >= older_than]
        if not due:
            return
        before = stored(reference)
        for batch in due if catalog.ingestion_timed(resource) else []:
            [(_, rows, _)] = batch["partitions"]
            arrival = f"date_trunc('{resource.timePartitioning.type}', to_timestamp({batch['time'] / 1000}))"
            _set_ingestion_time(
                reference, arrival, f"WHERE {tables.INGESTION_TIME} IS NULL ORDER BY rowid LIMIT {rows}"
            )
        left = [batch for batch in batches(resource) if batch not in due]
        metadata.save(resource.model_copy(update={"streamedBatches": left}), *reference)
        catalog.touch(reference, _without(stored(reference), before))


def refuse_changes(reference: Reference, partitions: set[str | None]) -> None:
    """BigQuery protects the buffered rows from DML. The engine protects the partitions that they belong to."""
    if partitions & buffered(reference).keys():
        raise BigQueryError(
            "invalidQuery",
            f"UPDATE or DELETE statement over table {'.'.join(reference)} would affect rows in the streaming buffer, "
            "which is not supported",
        )
