"""Run one script as one job: submitted once, watched while it runs, and cancelled on Ctrl-C."""

import threading
import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlencode

from google.api_core.exceptions import Conflict, GoogleAPIError, NotFound
from google.cloud import bigquery

from bqtools.cloud.explain import explain

PROGRESS_SECONDS = 10.0

Tell = Callable[[str], object]
"""Takes one line of progress, possibly on another thread."""


@dataclass(frozen=True)
class Outcome:
    job_id: str
    bytes_billed: int
    rows: list[dict[str, Any]]
    """Those of the script's last statement."""
    error: str | None = None


def console_link(job: bigquery.QueryJob) -> str:
    return job_link(job.project, job.location, job.job_id)


def job_link(project: str, location: str, job_id: str) -> str:
    query = urlencode({"project": project, "j": f"bq:{location}:{job_id}", "page": "queryresults"}, safe=":")
    return f"https://console.cloud.google.com/bigquery?{query}"


def execute(
    client: bigquery.Client, sql: str, tell: Tell, progress: Callable[[bigquery.QueryJob], str] | None = None
) -> Outcome:
    """Wait for a script. Its failure is part of the outcome; failing to start or to follow it raises."""
    # Named here, so that it can be cancelled before BigQuery has answered, and a repeated request cannot start a twin.
    job_id = f"bqtools_{uuid.uuid4().hex}"
    finished = threading.Event()
    try:
        try:
            job = client.query(sql, job_id=job_id, job_retry=None)
        except Conflict:
            job = client.get_job(job_id)  # type: ignore[assignment]
        threading.Thread(target=_watch, args=(job, finished, tell, progress), daemon=True).start()
        try:
            rows = [dict(row) for row in job.result(job_retry=None)]
        except GoogleAPIError as error:
            # The error may come from polling, ahead of the job's statistics, or leave the job running.
            job.reload()
            if not job.error_result:
                tell(f"lost track of the job, which may go on: {console_link(job)}")
                raise
            return Outcome(job_id, job.total_bytes_billed or 0, [], explain(error) or str(error))
        return Outcome(job_id, job.total_bytes_billed or 0, rows)
    except KeyboardInterrupt:
        with suppress(NotFound):
            client.cancel_job(job_id)
            tell(f"asked BigQuery to cancel job {job_id}; finished batches stay")
        raise
    finally:
        finished.set()


def _watch(
    job: bigquery.QueryJob, finished: threading.Event, tell: Tell, progress: Callable[[bigquery.QueryJob], str] | None
) -> None:
    """Reports from the side, so that the wait itself ends the moment that the job does."""
    started = time.monotonic()
    if not finished.wait(PROGRESS_SECONDS):
        tell(f"running as {console_link(job)}")
    while not finished.wait(PROGRESS_SECONDS):
        with suppress(GoogleAPIError, OSError):
            detail = progress(job) if progress else ""
            if not finished.is_set():
                tell(f"running for {time.monotonic() - started:.0f} s{detail and ', '}{detail}")
