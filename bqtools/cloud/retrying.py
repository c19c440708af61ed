"""Which of Google's errors pass, and how long to wait for that.

There are two ways to try again. A request is sent again as it was, which cannot start a second job. A job that has
failed is run again under a new id, which is only for work that is safe to repeat.
"""

import time
from collections.abc import Callable, Sequence
from itertools import count
from typing import TypeVar

import requests
from google.api_core import exceptions as api
from google.api_core.retry import Retry, exponential_sleep_generator
from google.auth import exceptions as auth
from urllib3.exceptions import MaxRetryError

from bqtools.cloud.explain import explain, reason_of

T = TypeVar("T")

TIMEOUT_SECONDS = 180.0
"""For one request. BigQuery answers a wait for a job every ten seconds, but can take minutes to accept a large one."""
PATIENCE_SECONDS = 600.0
"""With the time-out, this stays under the 15 minutes for which BigQuery knows a repeated query by its request id."""
SHORT_PATIENCE_SECONDS = 20.0
FIRST_PAUSE_SECONDS = 1.0
_LONGEST_PAUSE_SECONDS = 60.0

_RATE_LIMITS = ("rateLimitExceeded", "jobRateLimitExceeded")
_REQUEST_FAULTS = ("rateLimitExceeded", "backendError", "internalError", "badGateway")
_JOB_FAULTS = ("backendError", "internalError", "jobBackendError", "jobInternalError", "tableUnavailable")
# A query that meets an internal error a few times will always meet it. A rate limit only takes time.
_TRIES_AFTER_FAULTS, _TRIES_AFTER_RATE_LIMITS = 4, 12
_PASSING_STATUSES = (408, 429, 500, 502, 503, 504)
_NO_ANSWER = (
    ConnectionError,
    requests.ConnectionError,
    requests.Timeout,
    requests.exceptions.ChunkedEncodingError,
    auth.TransportError,
)


class GaveUp(api.GoogleAPICallError):
    """An error that should have passed did not. It says nothing about the SQL or the rights of the caller."""

    def __init__(self, message: str, *, may_have_arrived: bool = False) -> None:
        super().__init__(message)  # type: ignore[no-untyped-call]
        self.may_have_arrived = may_have_arrived
        """Whether Google may have carried out one of the requests."""

    def __str__(self) -> str:
        return str(self.message)


def is_passing(error: BaseException) -> bool:
    """Whether the same request may succeed later."""
    if isinstance(error, api.GoogleAPICallError):
        reason = reason_of(error)
        return reason in _REQUEST_FAULTS if reason else error.code in _PASSING_STATUSES
    return isinstance(error, _NO_ANSWER) or (isinstance(error, auth.RefreshError) and error.retryable)


def is_unreachable(error: BaseException) -> bool:
    """Whether the request failed before there was a connection to send it on."""
    if isinstance(error, requests.ConnectionError):
        return bool(error.args) and isinstance(error.args[0], MaxRetryError)
    return isinstance(error, auth.GoogleAuthError)


def may_have_arrived(error: BaseException) -> bool:
    is_turned_away = isinstance(error, api.TooManyRequests) or reason_of(error) in _RATE_LIMITS
    return not (is_turned_away or is_unreachable(error))


class Patience:
    """Sends one client's requests until they are answered.

    It waits only briefly for a server that it has never reached, so that a machine that is offline is soon told. It
    does so too from when it gives up until it is answered again, so that many flows do not each sit out one outage.
    """

    def __init__(self) -> None:
        self._was_reached = False
        self._has_given_up = False

    def ask(self, request: Callable[[], T], when: Callable[[BaseException], bool] = is_passing) -> T:
        errors: list[BaseException] = []
        started = time.monotonic()

        def tries_again(error: BaseException) -> bool:
            errors.append(error)
            self._was_reached |= not is_unreachable(error)
            return when(error) and (self._was_reached or time.monotonic() - started < SHORT_PATIENCE_SECONDS)

        seconds = SHORT_PATIENCE_SECONDS if self._has_given_up else PATIENCE_SECONDS
        retry = Retry(tries_again, initial=FIRST_PAUSE_SECONDS, maximum=_LONGEST_PAUSE_SECONDS, timeout=seconds)
        try:
            answer: T = retry(request)()
        except api.RetryError as error:
            self._has_given_up = True
            raise _gave_up(errors, may_have_arrived=any(map(may_have_arrived, errors))) from error
        self._was_reached, self._has_given_up = True, False
        return answer


def repeated(run_job: Callable[[], T]) -> T:
    """Run a job, and run it again if it fails through no fault of its own. `run_job` must be safe to repeat."""
    errors: list[BaseException] = []
    pauses = exponential_sleep_generator(FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS)
    for tries in count(1):
        try:
            return run_job()
        except api.GoogleAPICallError as error:
            if reason_of(error) not in (*_JOB_FAULTS, *_RATE_LIMITS):
                raise
            errors.append(error)
        faults = sum(reason_of(error) in _JOB_FAULTS for error in errors)
        if faults == _TRIES_AFTER_FAULTS or tries == _TRIES_AFTER_RATE_LIMITS:
            break
        pause(next(pauses))
    raise _gave_up(errors)


def pause(seconds: float | None = None) -> None:
    time.sleep(FIRST_PAUSE_SECONDS if seconds is None else seconds)


def _gave_up(errors: Sequence[BaseException], *, may_have_arrived: bool = False) -> GaveUp:
    words = (explain(errors[-1]) or str(errors[-1])).rstrip(".")
    return GaveUp(f"{words}. Gave up at try {len(errors)}: try again later.", may_have_arrived=may_have_arrived)
