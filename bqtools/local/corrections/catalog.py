"""Answer questions about tables from memory, with real sizes, and note the writes of jobs other than queries."""

import hashlib
import json
from typing import Any

from local_bigquery import app
from local_bigquery.catalog import datasets, metadata, routines, row_access, tabledata, tables
from local_bigquery.engine import database, results
from local_bigquery.engine import types as engine_types
from local_bigquery.models import Dataset, RowAccessPolicy, Table

from bqtools.local import catalog, routine_list, streaming, types
from bqtools.local.catalog import LOCK, MEASURED, PRIVATE_KEYS, RESOURCES, Reference
from bqtools.local.clock import CLOCK
from bqtools.local.corrections import offline
from bqtools.local.patching import replace, wrap


def _restore(connection: Any) -> None:
    RESOURCES.clear()
    MEASURED.clear()
    for model, kind in metadata.KINDS.items():
        for *keys, text in connection.execute(f"SELECT * FROM emulator.{kind}").fetchall():
            RESOURCES[model].setdefault(tuple(keys[:2]), {})[tuple(keys)] = model.model_validate_json(text)


def _list(model: Any, *keys: str) -> list[Any]:
    groups = [RESOURCES[model].get(keys[:2], {})] if len(keys) > 1 else list(RESOURCES[model].values())
    return [resource for group in groups for key, resource in sorted(group.items()) if key[: len(keys)] == keys]


def _load(model: Any, *keys: str) -> Any:
    return RESOURCES[model].get(keys[:2], {}).get(keys)


def _save(original: Any, resource: Any, *keys: str) -> Any:
    with LOCK:
        if offline.is_kept():
            resource = original(resource, *keys)
        else:
            body = json.dumps(resource.dump() | {"etag": None}, sort_keys=True).encode()
            resource = resource.model_copy(update={"etag": hashlib.sha256(body).hexdigest()[:32]})
        groups = RESOURCES[type(resource)]
        groups[keys[:2]] = groups.get(keys[:2], {}) | {keys: resource}
        _unmeasure(type(resource), [keys])
    return resource


def _delete(original: Any, model: Any, *keys: str) -> None:
    with LOCK:
        group = RESOURCES[model].get(keys[:2], {})
        if gone := {key for key in group if key[: len(keys)] == keys}:
            original(model, *keys)
            RESOURCES[model][keys[:2]] = {key: resource for key, resource in group.items() if key not in gone}
            _unmeasure(model, list(gone))


def _unmeasure(model: Any, keys: list[Any]) -> None:
    for key in keys if model is Table else []:
        MEASURED.pop(key, None)


def _objects(project: str, dataset: str, name: str | None = None) -> list[tuple[str, str, int]]:
    found = RESOURCES[Table].get((project, dataset), {})
    keys = sorted(found) if name is None else [key for key in [(project, dataset, name)] if key in found]
    keys = keys if name is None else [key for key in keys if catalog.columns(key)]
    return [(key[2], "VIEW" if catalog.is_view(found[key]) else "TABLE", 0) for key in keys]


def _fields(project: str, dataset: str, name: str) -> list[Any]:
    measured = MEASURED[project, dataset, name]
    if measured.fields is None:
        table = tables.name(project, dataset, name)
        with database.cursor() as cursor:
            required = {row[0] for row in cursor.execute(f"DESCRIBE {table}").fetchall() if row[2] == "NO"}
            found = cursor.execute(f"SELECT * FROM {table} LIMIT 0").description
        measured.fields = [
            engine_types.field(column, kind, column in required)
            for column, kind, *_ in found
            if column != tables.INGESTION_TIME
        ]
    return measured.fields


def with_sizes(resource: Any) -> Any:
    reference = tables.reference(resource.tableReference)
    rows, size = map(str, catalog.totals(streaming.stored(reference)))
    sizes = dict.fromkeys(("numBytes", "numTotalLogicalBytes", "numActiveLogicalBytes"), size)
    return resource.model_copy(update=sizes | {"numRows": rows})


def _get(original: Any, *arguments: Any) -> Any:
    resource = original(*arguments)
    if batches := streaming.batches(resource):
        rows, size = catalog.totals(streaming.buffered(tables.reference(resource.tableReference)))
        buffer = {"estimatedRows": rows, "estimatedBytes": size, "oldestEntryTime": batches[0]["time"]}
        resource = resource.replace(streamingBuffer=buffer)
    return (with_sizes(resource) if resource.numRows else resource).without(*PRIVATE_KEYS)


def _grown(reference: Reference, before: catalog.Partitions) -> list[str | None]:
    MEASURED.pop(reference, None)
    return [key for key, counts in catalog.partitions(reference).items() if before.get(key) != counts]


def _write(
    original: Any, cursor: Any, query: str, parameters: Any, reference: Reference, *rest: Any, **more: Any
) -> Any:
    """Load jobs, copy jobs and queries with a destination."""
    datasets.get(*reference[:2])
    catalog.refuse_namesake(reference)
    config, default = rest[0], rest[1] if len(rest) > 1 else "WRITE_EMPTY"
    appends = (config.writeDisposition or default) == "WRITE_APPEND"
    if not appends:
        streaming.flush(reference)
    before = catalog.partitions(reference) if appends else {}
    created = original(cursor, query, parameters, reference, *rest, **more)
    tables.record(*reference, catalog.table(reference) or tables.defaults(*reference))
    if not created:
        catalog.touch(reference, _grown(reference, before))
    return created


def _insert_all(original: Any, project: str, dataset: str, name: str, body: Any) -> Any:
    reference = (project, dataset, name + (body.templateSuffix or ""))
    with database.writing(*reference):
        before = catalog.partitions(reference)
        response = original(project, dataset, name, body)
        streaming.receive(reference, before)
    return response


def _alter(original: Any, project: str, dataset: str, name: str, fields: list[Any]) -> None:
    """The API, unlike SQL, can add a field to a struct."""
    reference = (project, dataset, name)
    current = {field.name.lower(): engine_types.duckdb_type(field) for field in tables.columns(*reference)}
    original(*reference, fields)
    for field in fields:
        kind = engine_types.duckdb_type(field)
        if field.fields and current.get(field.name.lower(), kind) != kind:
            database.execute(f"ALTER TABLE {tables.name(*reference)} ALTER {database.quote(field.name)} TYPE {kind}")


def install() -> None:
    offline.ON_CONNECT.append(_restore)
    replace(metadata, "now", lambda: str(CLOCK.stamp()))
    replace(metadata, "list_", _list)
    replace(metadata, "load", _load)
    wrap(metadata, "save", _save)
    wrap(metadata, "delete", _delete)
    replace(database, "objects", _objects)
    replace(datasets, "exists", lambda project, dataset: _load(Dataset, project, dataset) is not None)
    replace(tables, "columns", _fields)
    wrap(tables, "get", _get)
    wrap(tables, "list_", lambda original, *keys: [table.without(*PRIVATE_KEYS) for table in original(*keys)])
    wrap(routines, "get", lambda original, *keys: original(*keys).without("statement"))
    wrap(routines, "list_", lambda original, *keys: [routine.without("statement") for routine in original(*keys)])
    app.router.routes[:0] = routine_list.router.routes
    wrap(tables, "write", _write)
    wrap(tables, "_alter", _alter)
    wrap(tabledata, "insert_all", _insert_all)
    replace(results, "_without_null_elements", lambda sql, name, kind: types.stored(sql, types.of_duckdb(kind), name))
    replace(
        row_access,
        "secured",
        lambda: frozenset(key[:3] for group in list(RESOURCES[RowAccessPolicy].values()) for key in group),
    )
