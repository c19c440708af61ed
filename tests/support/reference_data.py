"""The `shared` fixture, and the rule that CI may not skip its tests when the data is there."""

import os
from pathlib import Path

import pytest


def folder(config) -> Path:
    return Path(os.environ.get("BQTOOLS_TEST_DATA") or config.rootpath.parent / "shared")


@pytest.fixture(scope="session")
def shared(pytestconfig) -> Path:
    """The folder of reference data: $BQTOOLS_TEST_DATA, or `shared` beside the checkout."""
    if not (folder(pytestconfig) / "ga4").is_dir():
        pytest.skip("no reference data")
    return folder(pytestconfig)


def _refuse_skip(report, config):
    is_there = folder(config).is_dir() or (config.rootpath.parent / "shared").is_dir()
    if report.skipped and not hasattr(report, "wasxfail") and os.environ.get("CI") == "true" and is_there:
        *_, reason = report.longrepr
        report.outcome = "failed"
        report.longrepr = f"The reference data is there, so CI has to run {report.nodeid}. {reason}"


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(item):
    report = yield
    if "shared" in item.fixturenames:
        _refuse_skip(report, item.config)
    return report


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    """A file that skips as a whole hides which fixtures its tests use, so it counts as one that needs the data."""
    report = yield
    _refuse_skip(report, collector.config)
    return report
