"""For `make test-lowest`, which runs a part of the tests with each dependency at its lower bound."""

import sys
import tomllib
from importlib.metadata import version
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.version import Version

from bqtools.cli.common import console
from bqtools.cli.demo import _table

PROJECT = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]


def test_the_lower_bounds_are_what_is_installed(request):
    """A bound that another package overrides would go untested."""
    if not request.config.pluginmanager.has_plugin("tests.support.outside_engine"):
        pytest.skip("only `make test-lowest` installs them")
    extras = PROJECT["optional-dependencies"]
    wanted = [Requirement(each) for each in (*PROJECT["dependencies"], *extras["schedule"], *extras["files"])]
    bounds = {each.name: [Version(bound.version) for bound in each.specifier] for each in wanted}
    assert {name: [Version(version(name))] for name in bounds} == bounds
    assert PROJECT["requires-python"] == ">={}.{}".format(*sys.version_info)


def test_rich_draws_the_demos_table(capsys):
    """The demo itself needs the engine, which cannot be installed beside the lower bounds."""
    console().print(_table([{"page": "[bold]:smile:", "views": 12345}]))
    assert capsys.readouterr().out.split()[-2:] == ["[bold]:smile:", "12,345"]
