"""Keep jobs, their child jobs and their results in memory, and report their bytes."""

import concurrent.futures
import contextlib
from collections import OrderedDict
from dataclasses import dataclass, field
from typing import Any

import duckdb
from local_bigquery.api import jobs as api
from local_bigquery.catalog import tabledata, tables
from local_bigquery.engine import sessions
from local_bigquery.errors import STATUSES, not_found
from local_bigquery.jobs import runner, store
from local_bigquery.models import JobConfiguration, JobStatistics

from bqtools.local import results
from bqtools.local.clock import CLOCK
from bqtools.local.connection import IDLE
from bqtools.local.corrections import offline
from bqtools.local.patching import replace, wrap

MAX_RESULTS = 500
SIMULTANEOUS_JOBS = 64


@dataclass
class Child:
    """A statement or expression that ran as a job."""

    text: str
    statistics: Any
    labels: str | None
    error: Any = None
    created: int = field(default_factory=CLOCK.stamp)


JOBS: dict[tuple[str, str], Any] = {}
CHILDREN: dict[tuple[str, str], list[Child]] = {}
_results: OrderedDict[tuple[str, str], results.Result] = OrderedDict()


def statistics_of(child: Child) -> Any:
    statistics, referenced = child.statistics
    found = [dict(zip(("projectId", "datasetId", "tableId"), table, strict=True)) for table in referenced]
    return statistics.replace(referencedTables=found or None)


def totals(children: list[Child]) -> dict[str, str]:
    keys = ("totalBytesBilled", "totalBytesProcessed")
    return {key: str(sum(int(getattr(child.statistics[0], key)) for child in children)) for key in keys}


def keep_result(job: tuple[str, str], result: results.Result) -> None:
    _results[job] = result
    while len(_results) > MAX_RESULTS:
        _results.popitem(last=False)


def _done(original: Any, job: Any, statistics: Any, error: Any = None) -> Any:
    children = CHILDREN.get((job.jobReference.projectId, job.jobReference.jobId))
    if children is not None:
        script = {"statementType": "SCRIPT"} | totals(children)
        statistics = statistics.replace(query=script, numChildJobs=str(len(children)))
    if statistics.query and statistics.query.totalBytesProcessed:
        statistics = statistics.replace(totalBytesProcessed=statistics.query.totalBytesProcessed)
    return original(job, statistics, error)


def _child_jobs(project: str, parent: str) -> list[Any]:
    jobs = []
    for index, child in enumerate(list(CHILDREN.get((project, parent), []))):
        job_id = f"script_job_{parent}_{index}"
        if (project, job_id) not in JOBS:
            labels = dict(label.partition(":")[::2] for label in child.labels.split(",")) if child.labels else {}
            labels = (JOBS[project, parent].configuration.labels or {}) | labels
            job = runner._job(
                project, job_id, JobConfiguration(jobType="QUERY", query={"query": child.text}, labels=labels)
            )
            times = dict.fromkeys(("creationTime", "startTime", "endTime"), str(child.created))
            statistics = JobStatistics(parentJobId=parent, query=statistics_of(child), **times)
            store.save(runner._done(job, statistics, child.error))
        jobs.append(JOBS[project, job_id])
    return jobs


def every_job(project: str) -> list[Any]:
    for owner, parent in list(CHILDREN):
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


def _submit(original: Any, project: str, job_id: str, configuration: Any, *rest: Any, **more: Any) -> Any:
    """`jobs.query` names its job after the request id, and a repeated request gets the answer of the first."""
    query = configuration.query
    is_repeated = query and getattr(query, "requestId", None) == job_id and (project, job_id) in JOBS
    return JOBS[project, job_id] if is_repeated else original(project, job_id, configuration, *rest, **more)


def _cancel(original: Any, project: str, job_id: str) -> Any:
    if interpreter := getattr(runner._running.get((project, job_id)), "interpreter", None):
        interpreter.cancelled = True
    with contextlib.suppress(duckdb.ConnectionException):
        return original(project, job_id)
    return runner.get(project, job_id)


def _forget(_: Any) -> None:
    for kept in (JOBS, CHILDREN, _results, sessions._sessions, IDLE):
        kept.clear()


def install() -> None:
    offline.ON_CONNECT.append(_forget)
    STATUSES["bytesBilledLimitExceeded"] = STATUSES["invalidQuery"]
    replace(runner, "_executor", concurrent.futures.ThreadPoolExecutor(SIMULTANEOUS_JOBS))
    wrap(runner, "_done", _done)
    wrap(runner, "submit", _submit)
    wrap(runner, "cancel", _cancel)
    replace(store, "save", _save)
    replace(store, "load", lambda project, job_id: JOBS.get((project, job_id)))
    replace(store, "list_", _list)
    replace(store, "delete", lambda project, job_id: JOBS.pop((project, job_id)))
    wrap(tabledata, "list_rows", _list_rows)
    wrap(tables, "load", _load_table)
    wrap(api, "with_rows", _with_bytes)
