import pytest

from tests.support.workspace import Workspace


@pytest.fixture
def space(engine, tmp_path, monkeypatch):
    """The first deploy of a process writes the library, and later ones find it in place."""
    monkeypatch.setenv("BIGQUERY_EMULATOR_HOST", engine.endpoint)
    space = Workspace(engine, tmp_path)
    space.at("10 08:00")
    yield space
    engine.set_clock(None)
    space.client.delete_dataset(space.dataset, delete_contents=True)
