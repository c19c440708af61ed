"""Buckets and local folders: where files come from, and where outputs go."""

from collections.abc import Iterator
from contextlib import contextmanager

from bqtools.errors import BqtoolsError


@contextmanager
def needs_extra() -> Iterator[None]:
    """Around imports that the `files` extra provides."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise BqtoolsError("Files need an extra: run pip install '.[files]' in a clone of bqtools") from error
