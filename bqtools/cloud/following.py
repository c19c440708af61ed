"""What to say of a job whose end we did not see."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Self
from urllib.parse import urlencode

from google.api_core.exceptions import GoogleAPIError
from google.auth.exceptions import GoogleAuthError
from google.cloud import bigquery

from bqtools.cloud.explain import explain
from bqtools.cloud.retrying import GaveUp
from bqtools.errors import BqtoolsError

_OWN_PREFIX = "bqtools_"
FAILED_REQUEST = (GoogleAPIError, GoogleAuthError, OSError, BqtoolsError)
"""All that a request can raise. None of it shows that the job behind the request has failed."""


@dataclass(frozen=True)
class JobName:
    project: str
    location: str | None
    id: str

    @classmethod
    def new(cls, client: bigquery.Client) -> Self:
        return cls(client.project, client.location, f"{_OWN_PREFIX}{uuid.uuid4().hex}")

    @property
    def is_ours(self) -> bool:
        """Whether it comes from `new`, so that no other job can have it."""
        return self.id.startswith(_OWN_PREFIX)

    @property
    def link(self) -> str:
        job = ":".join(filter(None, ["bq", self.location, self.id]))
        query = urlencode({"project": self.project, "j": job, "page": "queryresults"}, safe=":")
        return f"https://console.cloud.google.com/bigquery?{query}"


class JobLost(GaveUp):
    """BigQuery has a job, or may have, and we cannot learn how it ends."""

    def __init__(self, job: JobName | None, cause: BaseException) -> None:
        if job:
            opening = f"Lost track of job {job.id}, which may still be running or have succeeded: see {job.link}"
        else:
            opening = "Lost track of a statement, which may still be running or have succeeded: see the job history"
        super().__init__(f"{opening} ({explain(cause) or cause})", may_have_arrived=True)
        self.job_id = job.id if job else None


def interruption(job: JobName) -> KeyboardInterrupt:
    return KeyboardInterrupt(f"Job {job.id} is not cancelled, and goes on if BigQuery has it: see {job.link}")


@contextmanager
def waiting_for(job: JobName) -> Iterator[None]:
    """Ctrl-C ends the wait but not the job, and so has to name it."""
    try:
        yield
    except KeyboardInterrupt:
        raise interruption(job) from None
