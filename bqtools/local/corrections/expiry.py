"""The clock behind CURRENT_TIMESTAMP and its kin, and the expiry of tables and partitions."""

from datetime import UTC, datetime, timedelta
from typing import Any

from local_bigquery.catalog import metadata, tables
from local_bigquery.engine import database
from local_bigquery.models import Table
from local_bigquery.sql.rules.information_schema import PARTITION_FORMATS
from sqlglot import exp

from bqtools.local import catalog, plans, streaming, transaction, types
from bqtools.local.clock import CLOCK
from bqtools.local.corrections import offline
from bqtools.local.patching import wrap
from bqtools.local.scope import Scope
from bqtools.local.types import Node

CURRENT = {exp.CurrentDate: "DATE", exp.CurrentTime: "TIME", exp.CurrentDatetime: "DATETIME"}
_expiring: set[catalog.Reference] = set()


def _current(tree: Node, scope: Scope) -> None:
    for node in list(tree.find_all(exp.CurrentTimestamp, exp.Anonymous, *CURRENT)):
        kind = "DATETIME" if node.name == "bq.main.current_datetime" else CURRENT.get(type(node))
        if isinstance(node, exp.Anonymous) and not kind:
            continue
        now = plans.raw(
            "to_timestamp(_now())" if node.find_ancestor(exp.ColumnDef) else "getvariable('@@now')", "TIMESTAMP"
        )
        zone = next(iter(node.expressions), None) if isinstance(node, exp.Anonymous) else node.this
        if not zone and scope.time_zone != "UTC":
            zone = exp.convert(scope.time_zone)
        local = exp.AtTimeZone(this=now, zone=zone) if zone else now
        node.replace(exp.Cast(this=local, to=types.parse(kind).copy()) if kind else now)


def _watch(table: Any, reference: Any) -> None:
    partitions_expire = table.timePartitioning and table.timePartitioning.expirationMs
    if table.expirationTime or partitions_expire or streaming.batches(table):
        _expiring.add(reference)


def _save(original: Any, resource: Any, *keys: str) -> Any:
    if isinstance(resource, Table):
        _watch(resource, keys)
    return original(resource, *keys)


def _expire_partitions(reference: catalog.Reference, table: Any, now: datetime) -> None:
    """A partition's life counts from its end."""
    partitioning = table.timePartitioning
    oldest = (now - timedelta(milliseconds=int(partitioning.expirationMs))).strftime(
        PARTITION_FORMATS[partitioning.type]
    )
    if expired := {key for key in catalog.partitions(reference) if key and key < oldest}:
        if expired & streaming.buffered(reference).keys():
            streaming.flush(reference)
        with database.writing(*reference):
            database.execute(f"DELETE FROM {tables.name(*reference)} WHERE {catalog.partition_id(table)} < '{oldest}'")
            transaction.publish(reference, set(expired), mutated=False)


def sweep() -> None:
    """Remove the tables and partitions that have expired, and flush the streamed rows that are due."""
    now = CLOCK.now().astimezone(UTC)
    for reference in list(_expiring):
        table = catalog.table(reference)
        if table is None or (tables.expired(table) and not tables.exists(*reference)):
            _expiring.discard(reference)
            continue
        streaming.flush(reference, streaming.BUFFERED_FOR)
        if table.timePartitioning and table.timePartitioning.expirationMs:
            _expire_partitions(reference, table, now)


def _restore(_: Any) -> None:
    _expiring.clear()
    for group in catalog.RESOURCES[Table].values():
        for reference, table in group.items():
            _watch(table, reference)


def _expired(_: Any, table: Any) -> bool:
    return bool(table and table.expirationTime and int(table.expirationTime) <= CLOCK.now().timestamp() * 1000)


def _swept(original: Any, *arguments: Any) -> Any:
    sweep()
    return original(*arguments)


def install() -> None:
    plans.SOURCE_RULES.append(_current)
    offline.add_function("_now", lambda: CLOCK.now().timestamp(), [], "DOUBLE", side_effects=True)
    offline.ON_CONNECT.append(_restore)
    wrap(metadata, "save", _save)
    wrap(tables, "expired", _expired)
    wrap(tables, "get", _swept)
