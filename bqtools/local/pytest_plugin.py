"""pytest fixtures for testing your own SQL on the embedded engine. pytest loads them once bqtools is installed."""

import uuid
from collections.abc import Iterator
from typing import TYPE_CHECKING

import pytest

from bqtools.local import Engine

if TYPE_CHECKING:
    from google.cloud import bigquery


@pytest.fixture(scope="session")
def bqtools_engine() -> Iterator[Engine]:
    """The embedded engine, started once for the test session."""
    with Engine() as engine:
        yield engine


@pytest.fixture
def bqtools_client(bqtools_engine: Engine) -> Iterator["bigquery.Client"]:
    """The official client, for the project "local". The clock and the observers are put back after the test."""
    observers = list(bqtools_engine.observers)
    with bqtools_engine.client() as client:
        yield client
    bqtools_engine.set_clock(None)
    bqtools_engine.observers[:] = observers


@pytest.fixture
def bqtools_dataset(bqtools_client: "bigquery.Client") -> Iterator[str]:
    """An empty dataset, as "project.dataset", removed after the test."""
    name = f"{bqtools_client.project}.test_{uuid.uuid4().hex}"
    bqtools_client.create_dataset(name)
    yield name
    bqtools_client.delete_dataset(name, delete_contents=True, not_found_ok=True)
