"""Unit tests of flows, written in yaml and run on the embedded engine."""

from bqtools.testing.results import Change, Difference, TestResult
from bqtools.testing.suite import run_tests

__all__ = ["Change", "Difference", "TestResult", "run_tests"]
