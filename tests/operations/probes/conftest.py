import pytest

from bqtools.operations.probes import samples, scratch
from tests.support.sandbox import DATASET_PREFIX


@pytest.fixture
def observe(engine, monkeypatch):
    """Adds an observer for one test."""
    return lambda observer: monkeypatch.setattr(engine, "observers", [*engine.observers, observer])


@pytest.fixture
def shared_library(bq, monkeypatch):
    """The probes take the library that the tests share, and their statements are known to the type check."""
    library = bq.library
    monkeypatch.setattr(samples, "deploy_library", lambda _: library)
    monkeypatch.setattr(scratch, "PREFIX", DATASET_PREFIX)
