"""The official BigQuery client, with our rules for time-outs, retries and the result cache."""

from collections.abc import Callable
from copy import deepcopy
from functools import cached_property, partial
from typing import Any

from google.api_core.exceptions import Conflict, Forbidden, NotFound, Unauthorized
from google.auth.exceptions import GoogleAuthError
from google.cloud import bigquery

from bqtools.cloud import retrying
from bqtools.cloud.explain import message_of, reason_of
from bqtools.cloud.following import FAILED_REQUEST, JobLost, JobName, waiting_for
from bqtools.cloud.retrying import GaveUp, Patience, is_passing, may_have_arrived, repeated
from bqtools.cloud.statements import must_be_fresh, only_reads

# Takes the place of the default where the official client would apply that itself, around `_call_api`.
_LEFT_TO_US = bigquery.DEFAULT_RETRY.with_predicate(lambda _: False)


class Client(bigquery.Client):
    """Every request has a time-out, and is sent again after an error that passes.

    A failed job is run again only if it is a dry run or a SELECT: the official client would also resubmit a script,
    whose finished statements bill again. An error while waiting is taken for the job's only once the job says so.
    """

    @cached_property
    def patience(self) -> Patience:
        return Patience()

    def query(self, query: str, job_config: Any = None, *args: Any, **kwargs: Any) -> bigquery.QueryJob:
        kwargs.setdefault("job_retry", None)
        start = partial(super().query, query, _uncached(query, job_config), *args, **kwargs)
        return repeated(start) if job_config and job_config.dry_run else start()

    def query_and_wait(self, query: str, *, job_config: Any = None, **kwargs: Any) -> bigquery.table.RowIterator:
        kwargs = {"retry": _LEFT_TO_US, "job_retry": None, **kwargs}
        run = partial(super().query_and_wait, query, job_config=_uncached(query, job_config), **kwargs)
        return repeated(run) if only_reads(query) else run()

    def get_job(self, job_id: Any, *args: Any, **kwargs: Any) -> Any:
        """A job that has begun passes itself, to be reloaded."""
        if getattr(job_id, "state", None):
            return self.find_job(JobName(job_id.project, job_id.location, job_id.job_id))
        return super().get_job(job_id, *args, **kwargs)

    def find_job(self, job: JobName) -> Any:
        """A job that is known to exist. For a while after it has started, BigQuery may deny that."""
        get = partial(super().get_job, job.id, job.project, job.location, retry=None, timeout=None)  # type: ignore[arg-type]
        try:
            with waiting_for(job):
                return self.patience.ask(get, lambda error: is_passing(error) or isinstance(error, NotFound))
        except FAILED_REQUEST as error:
            raise JobLost(job, error) from error

    def _call_api(self, retry: Any, *args: Any, **request: Any) -> Any:
        """The official client sends everything but uploads through this. A retry of the caller's own is respected."""
        request["timeout"] = request.get("timeout") or retrying.TIMEOUT_SECONDS
        # `jobs.query` comes with no retry, and with a request id that makes it safe to send again.
        is_query = request.get("method") == "POST" and request["path"].endswith("/queries")
        if not (retry is bigquery.DEFAULT_RETRY or retry is _LEFT_TO_US or is_query):
            return super()._call_api(retry, *args, **request)
        send = partial(super()._call_api, None, *args, **request)
        if is_query or (request.get("method") == "POST" and request["path"].endswith("/jobs")):
            return self._start_job(send, request["data"])
        return self.patience.ask(send)

    def _start_job(self, send: Callable[[], Any], body: dict[str, Any]) -> Any:
        is_dry_run = body.get("configuration", body).get("dryRun")
        named = None if is_dry_run else body.get("jobReference")
        job = JobName(named["projectId"], named.get("location"), named["jobId"]) if named else None
        errors: list[BaseException] = []

        def is_worth_sending_again(error: BaseException) -> bool:
            errors.append(error)
            # An answer that waits for the job also carries its failure, which only a new job can get past.
            return is_passing(error) and (job is not None or reason_of(error) != "internalError")

        try:
            return self.patience.ask(send, is_worth_sending_again)
        except Conflict as error:
            if job and (job.is_ours or len(errors) > 1) and "Job " in message_of(error):
                return self.find_job(job)._properties  # An earlier request has arrived after all.
            raise
        except GaveUp as error:
            if error.may_have_arrived and not is_dry_run:
                raise JobLost(job, error) from error
            raise
        except (Forbidden, Unauthorized, GoogleAuthError) as error:
            # That this request was turned away says nothing of those before it.
            if any(map(may_have_arrived, errors[:-1])) and not is_dry_run:
                raise JobLost(job, error) from error
            raise

    def _get_query_results(self, job_id: str, retry: Any, *args: Any, **kwargs: Any) -> Any:
        """Waits for a job. BigQuery reports the job's failure as it does the request's, so only the job can tell."""
        name = JobName(kwargs.get("project") or self.project, kwargs.get("location") or self.location, job_id)
        ask = partial(super()._get_query_results, job_id)
        with waiting_for(name):
            while True:
                try:
                    return ask(None, *args, **kwargs)  # type: ignore[arg-type]
                except FAILED_REQUEST:
                    job = self.find_job(name)
                if job.error_result:
                    raise job.exception()
                if job.state == "DONE":
                    return ask(retry, *args, **kwargs)
                retrying.pause()


def _uncached(sql: str, config: bigquery.QueryJobConfig | None) -> bigquery.QueryJobConfig | None:
    if not must_be_fresh(sql) or (config and config.use_query_cache is not None):
        return config
    config = deepcopy(config) if config else bigquery.QueryJobConfig()
    config.use_query_cache = False
    return config
