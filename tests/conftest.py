"""Fixtures for every test. docs/testing.md describes them."""

import os

# Client libraries read these on import. Without them they look for a cloud metadata server.
os.environ["NO_GCE_CHECK"] = "true"
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"

from argparse import BooleanOptionalAction
from contextlib import ExitStack, contextmanager
from functools import cache

import hypothesis
import pytest

from bqtools.cloud.client import Connection
from bqtools.library.routines import render_library
from tests.support.result_cache import CacheCheck
from tests.support.sandbox import Sandbox

pytest_plugins = ["pytester", "tests.support.projects", "tests.support.reference_data", "tests.support.server_fixtures"]

LOCAL_PROJECT = "test-project"
TYPE_CHECK = pytest.StashKey()
CACHE_CHECK = CacheCheck()


def pytest_addoption(parser):
    parser.addoption("--long", action="store_true", help="try 40 times as many examples in property tests")
    parser.addoption(
        "--type-check", action=BooleanOptionalAction, default=True, help="have ZetaSQL check what sandboxes run"
    )
    parser.addoption("--bigquery-project", metavar="P", help="run on this real project, which pays for the queries")
    parser.addoption("--bigquery-location", metavar="L", default="US", help="where its scratch datasets go")


def pytest_configure(config):
    hypothesis.settings.register_profile(
        "bqtools",
        max_examples=1000 if config.getoption("long") else 25,
        derandomize=True,
        deadline=None,
        suppress_health_check=[hypothesis.HealthCheck.too_slow, hypothesis.HealthCheck.function_scoped_fixture],
    )
    hypothesis.settings.load_profile("bqtools")


@pytest.fixture(scope="session")
def real_project(request) -> str | None:
    return request.config.getoption("bigquery_project")


@pytest.fixture(scope="session")
def engine(real_project):
    if real_project:
        pytest.skip("needs the embedded engine")
    from bqtools.local import Engine

    with Engine(port=0) as engine:
        engine.observers.append(CACHE_CHECK)
        yield engine


@pytest.fixture(scope="session")
def type_check(request, engine):
    """Has ZetaSQL check every statement that the engine runs from now on."""
    from tests.support.zetasql.check import TypeCheck

    check = request.config.stash[TYPE_CHECK] = TypeCheck()
    engine.observers.append(check)
    return check


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    check = item.config.stash.get(TYPE_CHECK, None)
    try:
        result = yield
    finally:
        findings = check.findings() if check else []
        stale_reads = CACHE_CHECK.findings()
    if stale_reads:
        pytest.fail("BigQuery could answer from its result cache:\n\n" + "\n".join(stale_reads), pytrace=False)
    if findings and not item.get_closest_marker("no_type_check"):
        pytest.fail("BigQuery would refuse what the engine ran:\n\n" + "\n\n".join(findings), pytrace=False)
    return result


@pytest.fixture(scope="session")
def open_sandbox(request, real_project):
    """Opens sandboxes that share one library, deployed when the first of them asks for it."""
    if real_project:
        engine, client = None, Connection(real_project).bigquery(request.config.getoption("bigquery_location"))
    else:
        engine = request.getfixturevalue("engine")
        client = engine.client(LOCAL_PROJECT)
        if request.config.getoption("type_check"):
            request.getfixturevalue("type_check")
    with ExitStack() as session:

        @cache
        def library():
            home = session.enter_context(Sandbox(client))
            home.deploy(render_library(home.dataset))
            return home.dataset

        @contextmanager
        def open_():
            try:
                with Sandbox(client, library) as sandbox:
                    yield sandbox
            finally:
                if engine:
                    engine.set_clock(None)

        yield open_


@pytest.fixture(autouse=True)
def _price_only_on_request(request, real_project, monkeypatch):
    """Pricing is slow, so the jobs of a sandbox or a workspace report bytes only in tests marked `billed`."""
    has_jobs = "open_sandbox" in request.fixturenames or "space" in request.fixturenames
    if has_jobs and not (real_project or request.node.get_closest_marker("billed")):
        monkeypatch.setattr(request.getfixturevalue("engine").meter, "prices_jobs", False)


@pytest.fixture
def bq(open_sandbox):
    with open_sandbox() as sandbox:
        yield sandbox


@pytest.fixture(scope="module")
def module_bq(open_sandbox):
    with open_sandbox() as sandbox:
        yield sandbox
