"""Many requests at once."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

# Under the ten connections that a client keeps open.
REQUESTS_AT_ONCE = 8


def side_by_side(function: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """`map` over a few threads. After a failure or Ctrl-C, items that have not started never do."""
    with ThreadPoolExecutor(REQUESTS_AT_ONCE) as pool:
        return list(pool.map(function, items))
