"""What the engine knows about its tables, kept in memory. Asking DuckDB costs time for every table it holds."""

import threading
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import duckdb
from local_bigquery.catalog import metadata, tables
from local_bigquery.engine import database
from local_bigquery.errors import BigQueryError
from local_bigquery.models import Table
from local_bigquery.sql.rules.information_schema import PARTITION_FORMATS

from bqtools.local import types
from bqtools.local.clock import CLOCK

Reference = tuple[str, str, str]
Partitions = dict[str | None, tuple[int, int]]
"""Rows and logical bytes by partition id. An unpartitioned table has the one id None."""
Collated = bool | dict[str, Any]
"""Whether a string has a collation; for a struct or row, the members that hold one. An array counts as its element."""

RESOURCES: dict[Any, dict[tuple[str, ...], dict[Any, Any]]] = defaultdict(dict)
"""REST resources by class, dataset and key. A dataset's dict is replaced, never changed, so it serves as a snapshot."""
LOCK = threading.RLock()
FINE_GRAINED = "fineGrainedMutations"
PRIVATE_KEYS = ("partitionTimes", "streamedBatches", "lastStreamedTime", FINE_GRAINED)
"""What the engine keeps on a table's resource and does not show."""


@dataclass
class Measured:
    """What has been read from DuckDB since a table last changed."""

    columns: types.Columns | None = None
    fields: list[Any] | None = None
    partitions: Partitions | None = None
    rows: int | None = None
    collated: dict[str, Collated] | None = None


MEASURED: dict[Reference, Measured] = defaultdict(Measured)


def table(reference: Reference) -> Any:
    return RESOURCES[Table].get(reference[:2], {}).get(reference)


def every_table() -> list[Reference]:
    return [reference for group in list(RESOURCES[Table].values()) for reference in group]


def refuse_namesake(reference: Reference) -> None:
    """DuckDB would take two names that differ only in case for one table."""
    for _, _, name in () if table(reference) else RESOURCES[Table].get(reference[:2], {}):
        if name.lower() == reference[2].lower():
            message = f"The embedded engine cannot hold both {name} and {reference[2]}, which differ only in case"
            raise BigQueryError("invalid", message)


def is_view(resource: Any) -> bool:
    return bool(resource.view or resource.materializedView)


def ingestion_timed(resource: Any) -> bool:
    return bool(resource and resource.timePartitioning and not resource.timePartitioning.field)


def columns(reference: Reference) -> types.Columns:
    """Return a table's columns, without pseudo-columns; none if it does not exist."""
    measured = MEASURED[reference]
    if measured.columns is None:
        try:
            with database.cursor() as cursor:
                found = cursor.execute(f"SELECT * FROM {tables.name(*reference)} LIMIT 0").description
        except (duckdb.CatalogException, duckdb.BinderException):
            return {}
        measured.columns = {name: types.of_duckdb(kind) for name, kind, *_ in found if name != tables.INGESTION_TIME}
    return measured.columns


def _collated(fields: list[Any]) -> dict[str, Collated]:
    found = {field.name.lower(): _collated(field.fields) if field.fields else bool(field.collation) for field in fields}
    return {name: value for name, value in found.items() if value}


def collated(reference: Reference) -> dict[str, Collated]:
    """Return the columns of a table that hold a collation."""
    measured = MEASURED[reference]
    if measured.collated is None:
        measured.collated = _collated(tables.fields(table(reference) or Table()))
    return measured.collated


def partition_column(resource: Any) -> str | None:
    partitioning = resource.timePartitioning or resource.rangePartitioning
    return (partitioning.field or tables.INGESTION_TIME) if partitioning else None


def partition_id(resource: Any) -> str:
    """Return a DuckDB expression for the id of a row's partition."""
    name = resource and partition_column(resource)
    if not name:
        return "NULL"
    column = database.quote(name)
    if resource.timePartitioning:
        value = f"CAST({column} AS TIMESTAMP)"
        inside = f"{value} >= '1960-01-01' AND {value} < '2160-01-01'"
        label = f"strftime({value}, '{PARTITION_FORMATS[resource.timePartitioning.type]}')"
    else:
        bounds = resource.rangePartitioning.range
        inside = f"{column} >= {bounds.start} AND {column} < {bounds.end}"
        label = f"CAST({column} - ({column} - ({bounds.start})) % {bounds.interval} AS VARCHAR)"
    return f"CASE WHEN {column} IS NULL THEN '__NULL__' WHEN {inside} THEN {label} ELSE '__UNPARTITIONED__' END"


def partitions(reference: Reference) -> Partitions:
    """Return the committed partitions that hold rows."""
    measured = MEASURED[reference]
    if measured.partitions is None:
        resource, found = table(reference), columns(reference)
        if resource is None or is_view(resource) or not found:
            return {}
        size = ", ".join(f"sum({types.size(database.quote(name), kind)})" for name, kind in found.items())
        query = f"SELECT {partition_id(resource)}, count(*), {size} FROM {tables.name(*reference)} GROUP BY 1"
        measured.partitions = {key: (rows, sum(sizes)) for key, rows, *sizes in database.fetch(query)}
    return measured.partitions


def totals(found: Partitions) -> tuple[int, int]:
    """Add up rows and logical bytes."""
    return sum(rows for rows, _ in found.values()), sum(size for _, size in found.values())


def partition_times(resource: Any) -> dict[str, str]:
    """Return when each partition was last written, if that was after the table was created."""
    return dict(getattr(resource, "partitionTimes", {}))


def touch(reference: Reference, changed: Iterable[str | None] = (), same_columns: bool = False) -> None:
    """Move the modification time of a table and of the `changed` partitions."""
    with LOCK:
        before = MEASURED[reference]
        if resource := table(reference):
            now = str(CLOCK.stamp())
            times = partition_times(resource) | {key or "": now for key in changed}
            metadata.save(resource.model_copy(update={"lastModifiedTime": now, "partitionTimes": times}), *reference)
        if same_columns:
            MEASURED[reference] = Measured(before.columns, before.fields, collated=before.collated)
