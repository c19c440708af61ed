"""The examples of docs/unit-tests.md give what the page says."""

import pytest
from click.testing import CliRunner

from bqtools.cli import main
from bqtools.starter import write_starter
from tests.docs.pages import blocks, write_files

PAGE = "docs/unit-tests.md"


@pytest.mark.slow
def test_the_examples(tmp_path, monkeypatch):
    monkeypatch.delenv("BIGQUERY_EMULATOR_HOST", raising=False)
    monkeypatch.chdir(tmp_path)
    write_starter(tmp_path, "my-project", "eu")
    write_files(PAGE, tmp_path)
    first, second = (block.splitlines()[1:] for block in blocks(PAGE, "console"))

    lines = CliRunner().invoke(main, ["test"]).stdout.splitlines()

    assert lines[:2] == ["passed  revenue (tests/cents.yaml:2)", "passed  revenue (tests/chain.yaml:2)"]
    assert lines[2:] == [*first[:-1], *second[:-1], "4 passed, 1 failed."]
    exec(*blocks(PAGE, "python"), {})
