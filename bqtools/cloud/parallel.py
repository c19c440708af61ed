"""Many requests at once, within BigQuery's rate limits."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from google.api_core.exceptions import TooManyRequests
from google.api_core.retry import Retry

from bqtools.cloud.explain import reason_of

T = TypeVar("T")
R = TypeVar("R")

# Under the ten connections that a client keeps open.
REQUESTS_AT_ONCE = 8
_PASSING = ("rateLimitExceeded", "jobRateLimitExceeded", "backendError", "jobBackendError")
BACK_OFF = Retry(lambda error: reason_of(error) in _PASSING or isinstance(error, TooManyRequests), timeout=300)


def side_by_side(function: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """`map` over a few threads. After a failure or Ctrl-C, items that have not started never do."""
    with ThreadPoolExecutor(REQUESTS_AT_ONCE) as pool:
        return list(pool.map(function, items))
