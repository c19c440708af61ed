"""INFORMATION_SCHEMA and __TABLES__: the missing columns, and only the tables that a query asks for."""

import contextvars
import functools
import json
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

from local_bigquery.catalog import datasets, metadata, options, routines, tables
from local_bigquery.engine.types import bigquery_type
from local_bigquery.errors import BigQueryError
from local_bigquery.models import Table
from local_bigquery.sql.rules import STATEMENT_RULES
from local_bigquery.sql.rules import information_schema as views
from sqlglot import exp

from bqtools.local import catalog, grants, plans, sources, streaming, types
from bqtools.local.corrections import expiry, jobs
from bqtools.local.corrections.catalog import with_sizes
from bqtools.local.patching import replace
from bqtools.local.scope import Scope
from bqtools.local.types import Node

View = tuple[list[str], list[list[Any]]]
MAX_PARTITIONS_TABLES = 1000
KEYS = {"__TABLES__": "table_id", "OBJECT_PRIVILEGES": "object_name"}
"""The column that holds a table's name, where that is not table_name."""
_chosen: contextvars.ContextVar[list[catalog.Reference]] = contextvars.ContextVar("chosen")


def _timestamp(value: str | None) -> str | None:
    return datetime.fromtimestamp(int(value) / 1000, UTC).isoformat() if value and value.isdigit() else value


def _position(table: Any, name: str) -> int | None:
    fields = [field.lower() for field in table.clustering.fields] if table.clustering else []
    return fields.index(name.lower()) + 1 if name.lower() in fields else None


def _tables(*_: Any) -> list[Any]:
    return list(metadata.existing(tables.load, _chosen.get()))


def _options(table: Any) -> list[tuple[str, str, str]]:
    lifetime = table.timePartitioning and table.timePartitioning.expirationMs
    return list(options.rendered(table.model_copy(update={"partitionExpirationMs": lifetime}), options.TABLE_OPTIONS))


def _partition_by(table: Any) -> str:
    column, time = str(catalog.partition_column(table)), table.timePartitioning
    if not time:
        bounds = table.rangePartitioning.range
        return f"RANGE_BUCKET({column}, GENERATE_ARRAY({bounds.start}, {bounds.end}, {bounds.interval}))"
    kind = next((field.type for field in tables.fields(table) if field.name.lower() == column.lower()), "TIMESTAMP")
    if time.type == "DAY":
        return column if kind == "DATE" else f"DATE({column})"
    return f"{kind}_TRUNC({column}, {time.type})"


def _column(field: Any) -> str:
    if field.fields:
        kind = f"STRUCT<{', '.join(map(_column, field.fields))}>"
        kind = f"ARRAY<{kind}>" if field.mode == "REPEATED" else kind
    else:
        kind = views._type(field)
    required = " NOT NULL" if field.mode == "REQUIRED" else ""
    description = field.description and json.dumps(field.description, ensure_ascii=False)
    return f"{types.identifier(field.name)} {kind}{required}" + (
        f" OPTIONS(description={description})" if description else ""
    )


def _ddl(table: Any) -> str:
    name, view = ".".join(views._identity(table)), table.view or table.materializedView
    lines = [f"CREATE {table.type.replace('_', ' ') if view else 'TABLE'} `{name}`"]
    parts = [_column(field) for field in tables.fields(table)]
    if key := table.tableConstraints and table.tableConstraints.primaryKey:
        parts.append(f"PRIMARY KEY ({', '.join(key.columns)}) NOT ENFORCED")
    lines += [] if view else ["(", ",\n".join(f"  {part}" for part in parts), ")"]
    lines += [f"PARTITION BY {_partition_by(table)}"] if catalog.partition_column(table) else []
    lines += [f"CLUSTER BY {', '.join(table.clustering.fields)}"] if table.clustering else []
    given = ",\n".join(f"  {name}={value}" for name, _, value in _options(table))
    return (
        "\n".join(lines + ([f"OPTIONS(\n{given}\n)"] if given else []) + ([f"AS {view.query}"] if view else [])) + ";"
    )


def _table_list(project: str, dataset: str | None) -> View:
    columns, rows = views.table_list(project, dataset)
    for row in rows:
        table = tables.load(*row[:3])
        is_fine_grained = getattr(table, catalog.FINE_GRAINED, False)
        row += [_ddl(table), table.defaultCollation or None, "YES" if is_fine_grained else "NO"]
    return [*columns, "ddl", "default_collation_name", "is_fine_grained_mutations_enabled"], rows


def _table_options(*_: Any) -> View:
    rows = [[*views._identity(table), *option] for table in _tables() for option in _options(table)]
    return [*views.IDENTITY, "option_name", "option_type", "option_value"], rows


def _policy_tags(field: Any) -> list[str]:
    return list(field.policyTags.names or []) if field.policyTags else []


def _columns(project: str, dataset: str | None) -> View:
    columns, rows = views.column_list(project, dataset)
    fields = {(*views._identity(table), f.name): f for table in _tables() for f in tables.fields(table)}
    for row in rows:
        field = fields[tuple(row[:4])]
        row[5] = "NO" if field.mode == "REPEATED" else row[5]
        row += [_policy_tags(field), field.defaultValueExpression or "NULL"]
    for key in _chosen.get():
        if catalog.ingestion_timed(catalog.table(key)):
            rows.append(
                [*key, tables.INGESTION_TIME, None, "YES", "TIMESTAMP", "NEVER", "YES", "YES", "YES", None, [], "NULL"]
            )
    return [*columns, "policy_tags ARRAY<STRING>", "column_default"], rows


def _field_facts(field: Any) -> list[Any]:
    return [views._type(field), field.description, field.collation or None, _policy_tags(field)]


def _field_paths(*_: Any) -> View:
    rows = [
        [*views._identity(table), path.split(".")[0], path, *_field_facts(field)]
        for table in _tables()
        for path, field in views._paths(tables.fields(table))
    ]
    columns = ["column_name", "field_path", "data_type", "description", "collation_name", "policy_tags ARRAY<STRING>"]
    return [*views.IDENTITY, *columns], rows


def _partitions(*_: Any) -> View:
    if len(_chosen.get()) > MAX_PARTITIONS_TABLES:
        raise BigQueryError("invalidQuery", "INFORMATION_SCHEMA.PARTITIONS query attempted to read too many tables.")
    rows = []
    for key in _chosen.get():
        table = catalog.table(key)
        times = catalog.partition_times(table)
        found = streaming.stored(key)
        if catalog.partition_column(table) and (batches := streaming.batches(table)):
            found[streaming.PARTITION] = catalog.totals(streaming.buffered(key))
            times[streaming.PARTITION] = str(batches[-1]["time"])
        for name, (count, size) in found.items():
            rows.append(
                [*key, name, count, size, size, _timestamp(times.get(name or "", table.creationTime)), "ACTIVE"]
            )
    sizes = ["total_rows INT64", "total_logical_bytes INT64", "total_billable_bytes INT64"]
    return [*views.IDENTITY, "partition_id", *sizes, "last_modified_time TIMESTAMP", "storage_tier"], rows


def _legacy_tables(*_: Any) -> View:
    rows = []
    for key in _chosen.get():
        if table := catalog.table(key):
            counts, kind = catalog.totals(streaming.stored(key)), 2 if catalog.is_view(table) else 1
            rows.append([*key, table.creationTime, table.lastModifiedTime, *counts, kind])
    numbers = [f"{name} INT64" for name in ("creation_time", "last_modified_time", "row_count", "size_bytes", "type")]
    return ["project_id", "dataset_id", "table_id", *numbers], rows


def _privileges(*_: Any) -> View:
    rows = [
        [*key, "VIEW" if catalog.is_view(catalog.table(key)) else "TABLE", role, member]
        for key in _chosen.get()
        for role, member in sorted(grants.bindings(key))
    ]
    return ["object_catalog", "object_schema", "object_name", "object_type", "privilege_type", "grantee"], rows


def _check_privileges_queries(tree: Node, scope: Scope) -> None:
    for source in tree.find_all(sources.Late):
        if source.this == "view" and source.meta["arguments"][0] == "OBJECT_PRIVILEGES":
            _require_one_table(source.parent_select.args.get("where"))


def _require_one_table(where: Node) -> None:
    """The view answers for one object at a time. BigQuery takes a name without a schema for a dataset's."""
    whole = where and where.this.unnest()
    conditions = whole.flatten() if isinstance(whole, exp.And) else [whole]
    compared = {side.name.lower() for one in conditions if isinstance(one, exp.EQ) for side in (one.left, one.right)}
    if not {"object_name", "object_schema"} <= compared:
        raise BigQueryError(
            "invalidQuery",
            "A query on INFORMATION_SCHEMA.OBJECT_PRIVILEGES for a table needs "
            "WHERE object_name = ... AND object_schema = ...",
        )


def _routines(project: str, dataset: str | None) -> View:
    columns, rows = views.routines(project, dataset)
    for row in rows:
        found = routines.load(*row[:3])
        times = _timestamp(found.creationTime), _timestamp(found.lastModifiedTime)
        row += [*row[:3], found.definitionBody, getattr(found, "statement", None), *times]
    more = ["routine_definition", "ddl", "created TIMESTAMP", "last_altered TIMESTAMP"]
    return [*columns, *views.ROUTINE_IDENTITY, *more], rows


def _jobs(project: str, _: str | None) -> View:
    rows = []
    for job in jobs.every_job(project):
        statistics, configuration, error = job.statistics, job.configuration, job.status.errorResult
        query = statistics.query.dump() if statistics.query else {}
        rows.append(
            [project, job.jobReference.jobId, statistics.parentJobId, configuration.jobType, job.status.state]
            + [job.user_email, configuration.query and configuration.query.query, error and error.dump()]
            + [query.get(key) for key in ("statementType", "totalBytesProcessed", "totalBytesBilled")]
            + [_timestamp(time) for time in (statistics.creationTime, statistics.startTime, statistics.endTime)]
            + [[{"key": key, "value": value} for key, value in (configuration.labels or {}).items()]]
        )
    columns = ["project_id", "job_id", "parent_job_id", "job_type", "state", "user_email", "query"]
    columns += ["error_result STRUCT<reason STRING, message STRING>", "statement_type"]
    columns += ["total_bytes_processed INT64", "total_bytes_billed INT64"]
    columns += [f"{name}_time TIMESTAMP" for name in ("creation", "start", "end")]
    return [*columns, "labels ARRAY<STRUCT<key STRING, value STRING>>"], rows


def _call(view: str, project: str, dataset: str | None, chosen: list[catalog.Reference]) -> tuple[types.Columns, Any]:
    _chosen.set(chosen)
    columns, rows = views.VIEWS[view](project, dataset)
    return {name: kind or "STRING" for name, _, kind in (column.partition(" ") for column in columns)}, rows


@functools.cache
def _schema(view: str) -> types.Columns:
    return _call(view, "", "", [])[0]


def _read(scope: Scope, choose: Callable[[list[str]], list[str]], view: str, project: str, dataset: str | None) -> str:
    if dataset:
        datasets.get(project, dataset)
    expiry.sweep()
    groups = [group for key, group in list(catalog.RESOURCES[Table].items()) if key == (project, dataset or key[1])]
    every = sorted(key for group in groups for key in group)
    names = set(choose([key[2] for key in every]))
    columns, rows = _call(view, project, dataset, [key for key in every if key[2] in names])
    spec = json.dumps([{name: types.to_duckdb(kind) for name, kind in columns.items()}])
    text = json.dumps([dict(zip(columns, row, strict=True)) for row in rows])
    scope.connection.assign("view", f"from_json($rows, {types.string(spec)})", parameters={"rows": text})
    return scope.connection.resolve("SELECT unnest(getvariable('view'), max_depth := 2)")


def _find(tree: Node, scope: Scope) -> None:
    for table in list(tree.find_all(exp.Table)):
        view, project, place = views._view(table) or (None, None, None)
        if view in views.VIEWS:
            is_regional = bool(place and place.lower().startswith("region-"))
            if view == "OBJECT_PRIVILEGES" and not is_regional:
                raise BigQueryError("invalidQuery", "INFORMATION_SCHEMA.OBJECT_PRIVILEGES needs a region qualifier")
            dataset, key = None if is_regional else place or scope.dataset_id, KEYS.get(str(view), "table_name")
            sources.late(table, "view", [view, project or scope.project_id, dataset], _schema(view), key, str(view))


def install() -> None:
    STATEMENT_RULES.remove(views.information_schema)
    plans.SOURCE_RULES.insert(0, _find)
    plans.NAME_RULES.append(_check_privileges_queries)
    plans.LATE_SOURCES["view"] = _read
    replace(views, "_type", lambda field: types.of_text(bigquery_type(field)))
    replace(views, "_timestamp", _timestamp)
    replace(views, "_clustering_position", _position)
    replace(views, "_tables", lambda *_: [with_sizes(table) for table in _tables()])
    replace(views, "_partitions", lambda table: catalog.partitions(tuple(views._identity(table))))
    views.VIEWS |= {
        "TABLES": _table_list,
        "TABLE_OPTIONS": _table_options,
        "COLUMNS": _columns,
        "COLUMN_FIELD_PATHS": _field_paths,
        "PARTITIONS": _partitions,
        "ROUTINES": _routines,
        "OBJECT_PRIVILEGES": _privileges,
        "__TABLES__": _legacy_tables,
        **dict.fromkeys(["JOBS", "JOBS_BY_PROJECT", "JOBS_BY_USER"], _jobs),
    }
