"""Fixtures for tests that open a project file, call the command line or watch the engine."""

import textwrap

import pytest
from click.testing import CliRunner
from requests.adapters import HTTPAdapter

from bqtools import ConfigError, Project
from bqtools.cli import main
from tests.support.workspace import Workspace

HEAD = "project: acme-data\nregions: [eu]\n"
SELECT = "SELECT * FROM {{ source }} WHERE day BETWEEN start_date AND end_date"


@pytest.fixture
def load(tmp_path):
    """Open a project file made of HEAD and this text. `a.sql` exists; other files are given by their stem."""

    def load(text, target=None, head=HEAD, **sql):
        for name, content in {"a": SELECT, **sql}.items():
            (tmp_path / f"{name}.sql").write_text(content, encoding="utf-8")
        (tmp_path / "bqtools.yaml").write_text(head + textwrap.dedent(text).lstrip("\n"), encoding="utf-8")
        return Project.load(tmp_path, target=target)

    return load


@pytest.fixture
def refusal(load, tmp_path):
    def refusal(text, **arguments):
        with pytest.raises(ConfigError) as error:
            load(text, **arguments)
        return str(error.value).replace(f"{tmp_path}/", "")

    return refusal


@pytest.fixture(scope="module")
def emulator(engine):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BIGQUERY_EMULATOR_HOST", engine.endpoint)
        yield engine


@pytest.fixture(scope="module")
def cli(emulator):
    def cli(*arguments, status=0):
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return cli


@pytest.fixture
def sent(monkeypatch):
    """Every HTTP request made during the test."""
    requests, send = [], HTTPAdapter.send

    def record(adapter, request, **options):
        requests.append(request)
        return send(adapter, request, **options)

    monkeypatch.setattr(HTTPAdapter, "send", record)
    return requests


@pytest.fixture
def observe(engine, monkeypatch):
    """Call a function before each statement that the engine runs during the test. It may raise a rate limit."""
    from local_bigquery.errors import STATUSES

    monkeypatch.setitem(STATUSES, "jobRateLimitExceeded", (400, "INVALID_ARGUMENT"))
    added = []

    def observe(observer):
        added.append(observer)
        engine.observers.append(observer)

    yield observe
    for observer in added:
        engine.observers.remove(observer)


@pytest.fixture
def space(engine, tmp_path, monkeypatch):
    """The first deploy of a process writes the library, and later ones find it in place."""
    monkeypatch.setenv("BIGQUERY_EMULATOR_HOST", engine.endpoint)
    space = Workspace(engine, tmp_path)
    space.at("10 08:00")
    yield space
    engine.set_clock(None)
    space.client.delete_dataset(space.dataset, delete_contents=True)
