"""Run a script as a job. A long one is watched while it runs, and cancelled on Ctrl-C."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from google.api_core.exceptions import GoogleAPICallError
from google.cloud import bigquery

from bqtools.cloud.explain import explain
from bqtools.cloud.following import FAILED_REQUEST, JobLost, JobName, interruption
from bqtools.cloud.retrying import repeated

PROGRESS_SECONDS = 10.0
_CANCEL_SECONDS = 10.0

Tell = Callable[[str], object]
"""Takes one line of progress, possibly on another thread."""
Progress = Callable[[bigquery.QueryJob], str]


@dataclass(frozen=True)
class Outcome:
    job_id: str
    bytes_billed: int
    """With those of the jobs that it repeats."""
    rows: list[dict[str, Any]]
    """Those of the script's last statement."""
    error: str | None = None
    earlier_errors: list[str] = field(default_factory=list)
    """Of the jobs that it repeats."""


def job_link(project: str, location: str, job_id: str) -> str:
    return JobName(project, location, job_id).link


def run_repeatable(client: bigquery.Client, script: str, **options: Any) -> bigquery.table.RowIterator:
    """`query_and_wait` for a short script that does no harm if it runs twice, wholly or in part."""
    return repeated(lambda: client.query_and_wait(script, **options))


def job_and_rows(client: bigquery.Client, script: str) -> tuple[bigquery.QueryJob, list[bigquery.Row]]:
    """`run_repeatable`, for a caller that also needs the job's statistics."""

    def run_job() -> tuple[bigquery.QueryJob, list[bigquery.Row]]:
        job = client.query(script)
        return job, list(job.result())

    return repeated(run_job)


def execute(
    client: bigquery.Client, sql: str, tell: Tell, progress: Progress | None = None, *, repeat: bool = False
) -> Outcome:
    """Wait for a script. Its failure is part of the outcome; failing to start it raises, and so does `JobLost`.

    With `repeat`, it is run again if it fails through a fault of BigQuery's own, or a rate limit.
    """
    jobs: list[bigquery.QueryJob] = []

    def run_job() -> list[dict[str, Any]]:
        if jobs:
            tell(f"job {jobs[-1].job_id} failed inside BigQuery; starting another")
        return _run(client, sql, jobs.append, tell, progress)

    rows, failure = [], None
    try:
        rows = repeated(run_job) if repeat else run_job()
    except GoogleAPICallError as error:
        if isinstance(error, JobLost) or not (jobs and jobs[-1].error_result):
            raise
        failure = explain(error) or str(error)
    earlier = [f"Job {job.job_id} failed: {job.error_result.get('message')}" for job in jobs[:-1] if job.error_result]
    return Outcome(jobs[-1].job_id, sum(job.total_bytes_billed or 0 for job in jobs), rows, failure, earlier)


def _run(
    client: bigquery.Client,
    sql: str,
    on_start: Callable[[bigquery.QueryJob], object],
    tell: Tell,
    progress: Progress | None,
) -> list[dict[str, Any]]:
    # Named here, so that it can be cancelled before BigQuery has answered, and a repeated request cannot start a twin.
    name = JobName.new(client)
    finished = threading.Event()
    try:
        job = client.query(sql, job_id=name.id, job_retry=None)
        on_start(job)
        threading.Thread(target=_watch, args=(job, finished, tell, progress), daemon=True).start()
        return _rows(job)
    except KeyboardInterrupt:
        if not _cancel(client, name):
            raise interruption(name) from None
        tell(f"asked BigQuery to cancel job {name.id}; finished batches stay")
        raise KeyboardInterrupt from None
    finally:
        finished.set()


def _rows(job: bigquery.QueryJob) -> list[dict[str, Any]]:
    try:
        return [dict(row) for row in job.result(job_retry=None)]
    except JobLost:
        raise
    except FAILED_REQUEST as error:
        # A failure can come ahead of the job's statistics.
        if job.state != "DONE":
            job.reload()
        if not job.error_result:
            raise JobLost(_name_of(job), error) from error
        raise


def _cancel(client: bigquery.Client, job: JobName) -> bool:
    try:
        client.cancel_job(job.id, retry=bigquery.DEFAULT_RETRY.with_timeout(_CANCEL_SECONDS), timeout=_CANCEL_SECONDS)
    except (*FAILED_REQUEST, KeyboardInterrupt):
        return False
    return True


def _name_of(job: bigquery.QueryJob) -> JobName:
    return JobName(job.project, job.location, job.job_id)


def _watch(job: bigquery.QueryJob, finished: threading.Event, tell: Tell, progress: Progress | None) -> None:
    """Reports from the side, so that the wait itself ends the moment that the job does."""
    started = time.monotonic()
    if not finished.wait(PROGRESS_SECONDS):
        tell(f"running as {_name_of(job).link}")
    while not finished.wait(PROGRESS_SECONDS):
        with suppress(*FAILED_REQUEST):
            detail = progress(job) if progress else ""
            if not finished.is_set():
                tell(f"running for {time.monotonic() - started:.0f} s{detail and ', '}{detail}")
