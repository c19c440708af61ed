"""Run query jobs through the corrected interpreter, report their bytes, and keep jobs and results in memory."""

import concurrent.futures
import contextlib
import itertools
from collections import OrderedDict
from typing import Any

import duckdb
from local_bigquery.api import jobs as api
from local_bigquery.catalog import tabledata, tables
from local_bigquery.engine import database, sessions
from local_bigquery.errors import STATUSES, BigQueryError, not_found
from local_bigquery.jobs import query, runner, store
from local_bigquery.models import JobConfiguration, JobStatistics, JobStatistics2, TableReference
from local_bigquery.sql import params

from bqtools.local import plans, results, types
from bqtools.local.clock import CLOCK
from bqtools.local.connection import IDLE, Connection, borrow
from bqtools.local.corrections import expiry, offline
from bqtools.local.interpreter import Child, Interpreter
from bqtools.local.patching import replace, wrap
from bqtools.local.scope import Scope, Variable
from bqtools.local.script_parser import parse_script

MAX_RESULTS = 500
SIMULTANEOUS_JOBS = 64
JOBS: dict[tuple[str, str], Any] = {}
_children: dict[tuple[str, str], list[Child]] = {}
_results: OrderedDict[tuple[str, str], results.Result] = OrderedDict()


def _scope(connection: Connection, project: str, job_id: str | None, config: Any, session: Any) -> Scope:
    settings = session.settings if session else {}
    default = config.defaultDataset
    counters = ("script.bytes_billed", "script.bytes_processed", "script.slot_ms", "script.num_child_jobs")
    system = {"current_job_id": job_id, "script.job_id": job_id, "script.creation_time": CLOCK.now()}
    system |= {"session_id": session and session.id, "time_zone": "UTC", "location": "US"}
    scope = Scope(
        settings.get("dataset_project_id") or (default and default.projectId) or project,
        settings.get("dataset_id") or (default and default.datasetId),
        temporary=set(connection.temp_columns),
        variables=session.variables if session else {},
        settings=settings,
        system=system | dict.fromkeys(counters, 0) | settings,
        connection=connection,
    )
    for given in config.connectionProperties or []:
        if given.key != "session_id":
            scope.set_system(given.key, given.value)
    database.attach(scope.project_id)
    expressions, values = params.bind(config.queryParameters or [])
    for name, sql in expressions.items():
        connection.assign(f"@{name.lower()}", sql, parameters={name: values[name]})
        kind = types.of_typeof(connection.type_of(f"@{name.lower()}"))
        scope.parameters[name.lower()] = Variable(f"@{name.lower()}", kind)
    return scope


def _dry(statements: list[Any]) -> list[Any]:
    """A dry run of a script checks no further than its first CALL, DDL or control statement."""

    def is_plain(statement: Any) -> bool:
        creates = statement.kind == "SQL" and plans.first_word(statement.text) in ("CREATE", "ALTER", "DROP")
        return statement.kind in ("DECLARE", "SET", "SQL", "TEMP_ROUTINE", "TEMP_FUNCTION") and not creates

    count = len(list(itertools.takewhile(is_plain, statements)))
    return statements[:count] + [last for last in statements[count : count + 1] if last.kind == "CALL"]


def _statistics(child: Child) -> Any:
    statistics, referenced = child.statistics
    found = [dict(zip(("projectId", "datasetId", "tableId"), table, strict=True)) for table in referenced]
    return statistics.replace(referencedTables=found or None)


def _execute(
    cursor: Any, project: str, job_id: str | None, config: Any, dry_run: bool = False, session: Any = None
) -> tuple[Any, list[Any], Any]:
    expiry.sweep()
    kept = session and vars(session).setdefault("connection", Connection(cursor))
    with contextlib.nullcontext(kept) if session else borrow() as connection:
        try:
            return _run(_scope(connection, project, job_id, config, session), project, job_id, config, dry_run)
        finally:
            if running := runner._running.get((project, job_id)):
                running.cursor = None
            connection.recover()


def _run(scope: Scope, project: str, job_id: str | None, config: Any, dry_run: bool) -> tuple[Any, list[Any], Any]:
    cursor, statements = scope.connection.cursor, parse_script(config.query or "")
    counted = [statement.kind for statement in statements if not statement.kind.startswith("TEMP_")]
    scripted = counted not in ([], ["SQL"], ["ROUTINE"], ["TRANSACTION"])

    def run_query(text: str) -> tuple[Any, Any]:
        plan = plans.plan(text, scope)
        scope.referenced |= plan.referenced
        if dry_run:
            fields = results.schema(plans.columns(plan, scope))
            return JobStatistics2(statementType="SELECT", schema={"fields": fields}), None
        sql = plans.prepare(plan, scope)
        if config.destinationTable and not scripted:
            tables.write(cursor, sql, None, tables.reference(config.destinationTable), config)
            return JobStatistics2(statementType="SELECT"), config.destinationTable
        fields = results.schema(types.of_rows(scope.connection.execute(sql).description))
        return JobStatistics2(statementType="SELECT"), results.Result(fields, cursor.fetchall())

    interpreter, key = Interpreter(scope, job_id, run_query, dry_run), (project, job_id or "")
    limits = [config.maximumBytesBilled, config.scriptOptions and config.scriptOptions.statementByteBudget]
    interpreter.byte_limit = min((int(limit) for limit in limits if limit), default=None)
    if running := runner._running.get(key):
        running.interpreter, running.cursor = interpreter, cursor
    if scripted and job_id:
        _children[key] = interpreter.children
    interpreter.run(_dry(statements) if dry_run and scripted else statements)
    destination = interpreter.result
    if isinstance(destination, results.Result):
        _results[key] = destination
        while len(_results) > MAX_RESULTS:
            _results.popitem(last=False)
        destination = TableReference(projectId=project, datasetId=tables.RESULTS, tableId=job_id)
    if scripted:
        return JobStatistics2(statementType="SCRIPT", **_totals(interpreter.children)), [], destination
    return _statistics(interpreter.children[-1]) if interpreter.children else JobStatistics2(), [], destination


def _totals(children: list[Child]) -> dict[str, str]:
    keys = ("totalBytesBilled", "totalBytesProcessed")
    return {key: str(sum(int(getattr(child.statistics[0], key)) for child in children)) for key in keys}


def _survive(original: Any, *arguments: Any, **more: Any) -> Any:
    """An observer stops a script dead by raising something that is not an `Exception`."""
    try:
        return original(*arguments, **more)
    except Exception:
        raise
    except BaseException as error:
        raise BigQueryError("stopped", f"Job execution was cancelled: {error!r}") from error


def _done(original: Any, job: Any, statistics: Any, error: Any = None) -> Any:
    children = _children.get((job.jobReference.projectId, job.jobReference.jobId))
    if children is not None:
        totals = {"statementType": "SCRIPT"} | _totals(children)
        statistics = statistics.replace(query=totals, numChildJobs=str(len(children)))
    if statistics.query and statistics.query.totalBytesProcessed:
        statistics = statistics.replace(totalBytesProcessed=statistics.query.totalBytesProcessed)
    return original(job, statistics, error)


def _child_jobs(project: str, parent: str) -> list[Any]:
    jobs = []
    for index, child in enumerate(list(_children.get((project, parent), []))):
        job_id = f"script_job_{parent}_{index}"
        if (project, job_id) not in JOBS:
            labels = dict(label.partition(":")[::2] for label in child.labels.split(",")) if child.labels else {}
            labels = (JOBS[project, parent].configuration.labels or {}) | labels
            job = runner._job(
                project, job_id, JobConfiguration(jobType="QUERY", query={"query": child.text}, labels=labels)
            )
            times = dict.fromkeys(("creationTime", "startTime", "endTime"), str(child.created))
            statistics = JobStatistics(parentJobId=parent, query=_statistics(child), **times)
            store.save(runner._done(job, statistics, child.error))
        jobs.append(JOBS[project, job_id])
    return jobs


def every_job(project: str) -> list[Any]:
    for owner, parent in list(_children):
        if owner == project:
            _child_jobs(project, parent)
    return [job for (owner, _), job in list(JOBS.items()) if owner == project]


def _save(job: Any) -> Any:
    JOBS[job.jobReference.projectId, job.jobReference.jobId] = job
    return job


def _list(project: str, states: Any, parent: str | None, earliest: int | None, latest: int | None) -> list[Any]:
    found = _child_jobs(project, parent) if parent else [job for key, job in list(JOBS.items()) if key[0] == project]
    timed = [(int(job.statistics.creationTime), job) for job in found if job.statistics.parentJobId == parent]
    return [
        job
        for created, job in sorted(timed, key=lambda pair: -pair[0])
        if (not states or job.status.state in states) and (earliest or 0) <= created <= (latest or created)
    ]


def _list_rows(original: Any, project: str, dataset: str, name: str, limit: Any, start: int, *rest: Any) -> Any:
    if dataset != tables.RESULTS:
        return original(project, dataset, name, limit, start, *rest)
    if (result := _results.get((project, name))) is None:
        raise not_found("Table", f"{project}:{dataset}.{name}")
    return result.page(limit, start, rest[1]), result.fields


def _load_table(original: Any, project: str, dataset: str, name: str) -> Any:
    if dataset != tables.RESULTS or (result := _results.get((project, name))) is None:
        return original(project, dataset, name)
    return tables.defaults(project, dataset, name).replace(type="TABLE", schema={"fields": result.fields})


def _with_bytes(original: Any, payload: dict[str, Any], rows: list[str]) -> Any:
    reference = payload.get("jobReference")
    job = reference and JOBS.get((reference.projectId, reference.jobId))
    if statistics := job and job.statistics.query:
        payload |= {
            key: getattr(statistics, key) for key in ("totalBytesBilled", "totalBytesProcessed") if key in payload
        }
    return original(payload, rows)


def _cancel(original: Any, project: str, job_id: str) -> Any:
    if interpreter := getattr(runner._running.get((project, job_id)), "interpreter", None):
        interpreter.cancelled = True
    with contextlib.suppress(duckdb.ConnectionException):
        return original(project, job_id)
    return runner.get(project, job_id)


def _forget(_: Any) -> None:
    for kept in (JOBS, _children, _results, sessions._sessions, IDLE):
        kept.clear()


def _check_view(project: str, dataset: str, sql: str) -> str:
    """Return a query with the columns of a view that is created through the API."""
    with borrow() as connection:
        scope = Scope(project, None, connection=connection)
        return types.no_rows(plans.columns(plans.plan(sql, scope), scope))


def install() -> None:
    offline.ON_CONNECT.append(_forget)
    STATUSES["bytesBilledLimitExceeded"] = STATUSES["invalidQuery"]
    replace(query, "execute", _execute)
    wrap(query, "execute", _survive)
    replace(query, "translate_view", _check_view)
    replace(runner, "_executor", concurrent.futures.ThreadPoolExecutor(SIMULTANEOUS_JOBS))
    wrap(runner, "_done", _done)
    wrap(runner, "cancel", _cancel)
    replace(store, "save", _save)
    replace(store, "load", lambda project, job_id: JOBS.get((project, job_id)))
    replace(store, "list_", _list)
    replace(store, "delete", lambda project, job_id: JOBS.pop((project, job_id)))
    wrap(tabledata, "list_rows", _list_rows)
    wrap(tables, "load", _load_table)
    wrap(api, "with_rows", _with_bytes)
