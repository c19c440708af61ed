"""`bqtools test`, with an engine of its own."""

import json
import os
import subprocess
import sys

import pytest
from click.testing import CliRunner

from bqtools import Project
from bqtools.cli import main
from bqtools.starter import write_starter
from bqtools.testing import run_tests

FAILING = """\
flow: f
name: is wrong
given: {source: [{day: 2026-01-01, n: 1, s: "a\\e[31m"}, {day: 2026-01-02, n: 2, s: "7"}]}
expect: [{day: 2026-01-01, n: 5, s: "a\\e[31m"}, {day: 2026-01-03, n: 3, s: null}]
"""


def cli(*arguments):
    return CliRunner().invoke(main, ["test", *arguments], catch_exceptions=False)


def test_reports_selectors_and_exit_codes(folder, monkeypatch):
    monkeypatch.delenv("BIGQUERY_EMULATOR_HOST", raising=False)
    folder.flows(
        """
        flows:
          f: {source: raw.t, transform: f.sql, destination: marts.f}
          g: {kind: view, transform: g.sql, destination: marts.g, tags: [views]}
          h: {kind: view, transform: g.sql, destination: marts.h}
        """,
        f="SELECT *, COUNT(*) OVER () AS seen FROM {{ source }} WHERE day BETWEEN start_date AND end_date",
        g="SELECT n FROM {{ ref('f') }}",
    )
    folder.write("tests/f.yaml", FAILING)
    folder.write("tests/g.yaml", "{flow: g, given: {f: [{n: 1}]}, expect: [{n: 1}]}")

    result = cli("f+")
    assert result.exit_code == 1
    assert result.stdout.splitlines() == [
        "failed  f: is wrong (tests/f.yaml:1)",
        r'  differs     {day: 2026-01-01, s: "a\u001b[31m"}',
        "              n: expected 5, got 1",
        "  missing     {day: 2026-01-03, n: 3, s: null}",
        '  unexpected  {day: 2026-01-02, n: 2, s: "7"}',
        "  The transform gives other rows day by day than for 2026-01-01 to 2026-01-03 at once, so the table would "
        "depend on how runs are batched. Build each date from its own window alone.",
        r'    differs       {day: 2026-01-01, n: 1, s: "a\u001b[31m"}',
        "                  seen: 2 at once, 1 by day",
        '    differs       {day: 2026-01-02, n: 2, s: "7"}',
        "                  seen: 2 at once, 1 by day",
        "passed  g (tests/g.yaml:1)",
        "1 passed, 1 failed.",
    ]
    assert cli("--tag", "views").exit_code == 0
    [as_json] = json.loads(cli("f", "--json").stdout)
    assert as_json["difference"]["missing"] == [{"day": "2026-01-03", "n": 3, "s": None}]
    untested = cli("h")
    assert (untested.exit_code, "There is no test of h" in untested.stderr) == (2, True)
    folder.write("tests/h.yaml", "flow: nothing")
    assert cli("g").exit_code == 2


def test_without_the_engine_it_says_what_to_install(tmp_path, monkeypatch):
    write_starter(tmp_path, "my-project", "eu")
    monkeypatch.setattr("bqtools.local.engine.find_spec", lambda _: None)
    monkeypatch.setattr("bqtools.local.Engine.is_running", lambda: False)
    result = cli("-f", str(tmp_path))
    assert (result.exit_code, "pip install '.[local]'" in result.stderr) == (1, True)


@pytest.mark.slow
def test_the_starter_passes_without_credentials_and_leaves_nothing(tmp_path):
    home, project = tmp_path / "home", tmp_path / "project"
    home.mkdir()
    write_starter(project, "my-project", "eu")
    before = set(tmp_path.rglob("*"))
    script = "import google.auth, bqtools.cli; google.auth.default = None; bqtools.cli.main(['test'])"
    environment = {key: value for key, value in os.environ.items() if key != "BIGQUERY_EMULATOR_HOST"}
    environment |= {"HOME": str(home), "TMPDIR": str(home)}

    done = subprocess.run([sys.executable, "-c", script], cwd=project, env=environment, capture_output=True, text=True)

    assert (done.returncode, done.stderr, done.stdout.splitlines()[-1]) == (0, "", "1 passed.")
    assert set(tmp_path.rglob("*")) == before


@pytest.mark.slow
def test_live_tables_give_types_and_are_not_written(engine, tmp_path, monkeypatch):
    client = engine.client("unit-live")
    client.query_and_wait("""
        CREATE SCHEMA raw;
        CREATE TABLE raw.t_20250101 (n INT64);
        CREATE TABLE raw.t_20250102 AS SELECT NUMERIC '9' AS n;
        CREATE TABLE raw.t_backup (other INT64);
    """)
    flows = {"f": {"source": "raw.t_", "transform": "f.sql", "destination": "marts.f"}}
    (tmp_path / "f.sql").write_text(
        "SELECT {{ bqtools.shard_date() }} AS day, TYPEOF(n) AS kind "
        "FROM {{ source }} WHERE {{ bqtools.shard_filter() }}"
    )
    (tmp_path / "tests").mkdir()
    (tmp_path / "tests/f.yaml").write_text("{flow: f, given: {raw.t_20250102: [{n: 1}]}, expect: [{kind: NUMERIC}]}")
    monkeypatch.setenv("BIGQUERY_EMULATOR_HOST", engine.endpoint)
    project = Project.from_dict({"project": "unit-live", "regions": ["eu"], "flows": flows}, tmp_path)

    [live], [offline] = run_tests(project), run_tests(project, live=False)

    assert (live.status, offline.difference.unexpected) == ("passed", [{"kind": "INT64"}])
    assert [dataset.dataset_id for dataset in client.list_datasets()] == ["raw"]
    assert [row.n for row in client.query_and_wait("SELECT n FROM raw.t_20250102")] == [9]
