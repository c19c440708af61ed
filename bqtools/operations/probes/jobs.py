"""Run the probes' jobs: count what they bill, stop at a cap, and leave none running."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from google.api_core.exceptions import GoogleAPICallError
from google.cloud import bigquery

from bqtools.cloud.explain import message_of, reason_of
from bqtools.cloud.following import FAILED_REQUEST, JobLost, JobName
from bqtools.cloud.statements import only_reads
from bqtools.errors import BqtoolsError
from bqtools.text import size

MIB = 2**20
# One cent buys 1,678 MiB at $6.25 a TiB. What the cap leaves of that is for the statements that are under way.
CAP = 1400 * MIB
STATEMENT_CAP = 100 * MIB
_SCRIPT_CAP = 400 * MIB
_JOB_SECONDS = 900
_REFUSALS = ("invalid", "invalidQuery", "notImplemented", "resourcesExceeded")
# The library catches these on purpose.
_EXPECTED = (*_REFUSALS, "notFound", "duplicate")


class HinderedError(BqtoolsError):
    """A job ended for a reason that says nothing about its SQL, such as a permission, a quota or the cap."""


def is_refusal(error: BaseException | None) -> bool:
    """Whether BigQuery said no to the SQL itself."""
    while isinstance(error, BqtoolsError) and not isinstance(error, HinderedError):
        error = error.__cause__
    return error is not None and reason_of(error) in _REFUSALS


@dataclass(frozen=True)
class Done:
    job: bigquery.QueryJob
    rows: list[dict[str, Any]]

    @property
    def value(self) -> Any:
        """The only column of the only row."""
        [[value]] = (row.values() for row in self.rows)
        return value


@dataclass(frozen=True)
class Refused:
    message: str


class Jobs:
    """Any thread may use it."""

    def __init__(self, client: bigquery.Client) -> None:
        self.client = client
        self._billed: dict[str, int] = {}
        self._running: set[str] = set()
        self._why_stopped: str | None = None
        self._lock = threading.Lock()

    @property
    def bytes_billed(self) -> int:
        with self._lock:
            return sum(self._billed.values())

    def run(self, sql: str, seconds: int = _JOB_SECONDS, **settings: Any) -> Done:
        """`settings` are those of a QueryJobConfig. The result cache is off unless they turn it on."""
        config = bigquery.QueryJobConfig(**{"use_query_cache": False, "job_timeout_ms": seconds * 1000, **settings})
        if not only_reads(sql):
            # Google leaves open whether this caps a script's statements or their sum. The statement budget still holds.
            config.maximum_bytes_billed = _SCRIPT_CAP
        # Named here, so that it can be cancelled before BigQuery has answered.
        job_id = JobName.new(self.client).id
        self.raise_if_stopped()
        with self._lock:
            self._running.add(job_id)
        try:
            job = self._submit(sql, config, job_id)
            return Done(job, self._wait(job))
        finally:
            with self._lock:
                self._running.discard(job_id)

    def unless_refused(self, sql: str, **settings: Any) -> Done | Refused:
        """For SQL to which BigQuery may well say no."""
        try:
            return self.run(sql, **settings)
        except GoogleAPICallError as error:
            if not is_refusal(error):
                raise
            return Refused(message_of(error))

    def children(self, script: bigquery.QueryJob | str) -> list[Any]:
        return list(self.client.list_jobs(parent_job=script))

    @contextmanager
    def session(self) -> Iterator[list[bigquery.ConnectionProperty]]:
        """The `connection_properties` of a session, which ends with its transaction rolled back."""
        session = self.run("SELECT 1", create_session=True).job.session_info
        if session is None or session.session_id is None:
            raise HinderedError("BigQuery opened no session.")
        properties = [bigquery.ConnectionProperty("session_id", session.session_id)]
        try:
            yield properties
        finally:
            with suppress(*FAILED_REQUEST):
                config = bigquery.QueryJobConfig(connection_properties=properties)
                self.client.query("CALL BQ.ABORT_SESSION()", config).result()

    def watch(self) -> None:
        """Count what the running scripts have billed so far. BigQuery caps each statement, but not their sum."""
        for job_id in self._running_now():
            with suppress(*FAILED_REQUEST):
                self._count(job_id, sum(child.total_bytes_billed or 0 for child in self.children(job_id)))

    def stop(self, why: str) -> None:
        """Cancel the running jobs, and start no more."""
        self._why_stopped = self._why_stopped or why
        for job_id in self._running_now():
            self._cancel(job_id)

    def raise_if_stopped(self) -> None:
        if self._why_stopped:
            raise HinderedError(self._why_stopped)

    def _running_now(self) -> list[str]:
        with self._lock:
            return list(self._running)

    def _submit(self, sql: str, config: bigquery.QueryJobConfig, job_id: str) -> bigquery.QueryJob:
        try:
            job = self.client.query(sql, config, job_id=job_id)
        except JobLost:
            self._cancel(job_id)
            raise
        if self._why_stopped:
            self._cancel(job_id)
        return job

    def _wait(self, job: bigquery.QueryJob) -> list[dict[str, Any]]:
        try:
            return [dict(row) for row in job.result(job_retry=None)]
        except GoogleAPICallError as error:
            self.raise_if_stopped()
            if is_refusal(error):
                self._raise_if_hindered(job)
            raise
        finally:
            self._settle(job)

    def _raise_if_hindered(self, job: bigquery.QueryJob) -> None:
        """A script that catches an error and raises its own hides the reason, which the failed statement still has."""
        for child in self.children(job):
            if child.error_result and child.error_result.get("reason") not in _EXPECTED:
                raise HinderedError(child.error_result.get("message"))

    def _settle(self, job: bigquery.QueryJob) -> None:
        """After a failed wait, the job may lack its statistics, or be running still."""
        with suppress(*FAILED_REQUEST):
            if job.state != "DONE" or job.total_bytes_billed is None:
                job.reload()
        if job.state != "DONE":
            self._cancel(job.job_id)
        self._count(job.job_id, job.total_bytes_billed or 0)

    def _count(self, job_id: str, billed: int) -> None:
        with self._lock:
            self._billed[job_id] = max(billed, self._billed.get(job_id, 0))
        if self.bytes_billed >= CAP and not self._why_stopped:
            self.stop(f"The probes stopped at their cap of {size(CAP)} billed. Name this one to try it alone.")

    def _cancel(self, job_id: str) -> None:
        with suppress(*FAILED_REQUEST):
            self.client.cancel_job(job_id)
