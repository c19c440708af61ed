"""The script for the console, executed as one query."""

import secrets
from functools import partial

import pytest
from google.api_core.exceptions import BadRequest

from bqtools import Project
from bqtools.deploy import install
from tests.upgrades.releases import Release

FLOW = """
CREATE SCHEMA data OPTIONS (location = 'europe-north1');
CREATE TABLE data.raw_20260101 AS SELECT 'https://a.fi/one' AS url;
CREATE TABLE FUNCTION data.paths(start_date DATE, end_date DATE) AS (
  SELECT PARSE_DATE('%Y%m%d', _TABLE_SUFFIX) AS day, `{id}.europe_north1.url_path`(url) AS path FROM `{id}.data.raw_*`
  WHERE _TABLE_SUFFIX BETWEEN FORMAT_DATE('%Y%m%d', start_date) AND FORMAT_DATE('%Y%m%d', end_date)
);
"""


class Console:
    """A new Google Cloud project, and someone who pastes SQL into it."""

    def __init__(self, engine, cli):
        self.id = f"console-{secrets.token_hex(4)}"
        self.client = engine.client(self.id)
        self.render = partial(cli, "render", "--install", "--project", self.id, "--region", "europe-north1")
        self.script = self.render().stdout

    def query(self, sql):
        return [tuple(row) for row in self.client.query_and_wait(sql.replace("{id}", self.id))]

    def run_flow(self):
        call = "CALL europe_north1.run_flow('{id}.data.raw_', '{id}.data.paths', '{id}.data.pages', NULL, NULL)"
        self.query(call)
        return sorted(path for (path,) in self.query("SELECT path FROM data.pages"))

    def routines(self):
        return {each.routine_id: each.modified for each in self.client.list_routines("europe_north1")}

    def changes(self):
        return Project.from_dict({"project": self.id, "regions": ["europe-north1"]}).plan().changes


@pytest.fixture
def console(emulator, cli, monkeypatch):
    monkeypatch.setattr(emulator.meter, "prices_jobs", False)
    return Console(emulator, cli)


@pytest.mark.slow
def test_it_installs_a_library_that_runs_a_flow_and_leaves_a_deploy_nothing_to_do(console):
    [(result,)] = console.query(console.script)
    assert result.endswith(f"is installed in {console.id}.europe_north1.")
    assert console.client.get_dataset("europe_north1").location == "europe-north1"
    console.query(FLOW)
    assert console.run_flow() == ["/one"]

    console.query("CREATE OR REPLACE FUNCTION europe_north1.url_path(url STRING) AS ('edited in the console')")
    console.query(console.script)
    assert console.changes() == []


@pytest.mark.slow
@pytest.mark.no_type_check
def test_over_the_first_release_it_keeps_the_functions_that_its_transforms_call(console, tmp_path):
    Release("0.1.0", tmp_path)("deploy", "--project", console.id, "--region", "europe-north1")
    console.query(FLOW)
    assert console.run_flow() == ["/one"]
    before = console.routines()

    console.query(console.script)

    after = console.routines()
    assert after["url_path"] == before["url_path"]
    assert after["run_flow"] > before["run_flow"]
    console.query("CREATE TABLE data.raw_20260102 AS SELECT 'https://a.fi/two' AS url")
    assert console.run_flow() == ["/one", "/two"]
    assert console.changes() == []


@pytest.mark.parametrize(
    ("description", "refusal"),
    [
        ("Our own.", r"did not make and would replace \(run_flow\)"),
        ("Builds.\\n\\nStored format 99; bqtools library 9.0.0", "stores format 99, but"),
    ],
)
def test_it_replaces_neither_a_strangers_routine_nor_a_library_that_it_could_not_follow(console, description, refusal):
    console.query("CREATE SCHEMA europe_north1 OPTIONS (location = 'europe-north1')")
    console.query(f"CREATE FUNCTION europe_north1.run_flow() AS (1) OPTIONS (description = '{description}')")
    before = console.routines()

    with pytest.raises(BadRequest, match=refusal):
        console.query(console.script)
    assert console.routines() == before


@pytest.mark.slow
@pytest.mark.no_type_check
def test_a_library_too_long_for_one_query_comes_in_parts_that_only_run_in_order(console, tmp_path, monkeypatch):
    monkeypatch.setattr(install, "_MOST_BYTES", len(console.script) * 0.6)
    assert "add --out FOLDER" in console.render(status=2).stderr
    console.render("--out", tmp_path)
    first, second = (file.read_text("utf-8") for file in sorted(tmp_path.iterdir()))

    with pytest.raises(BadRequest, match="Run part 1 first"):
        console.query(second)
    assert console.query(first) == [("Now run part 2.",)]
    assert "run_flow" not in console.routines()
    console.query(second)
    assert console.changes() == []


def test_every_script_fits_into_a_query_whatever_the_names_and_line_ends(cli, tmp_path):
    place = ("render", "--install", "--project", "p" * 30, "--region", "northamerica-northeast1", "--region", "us")
    assert "a script runs in one region" in cli(*place, status=2).stderr

    cli(*place, "--dataset-prefix", "p" * 200, "--out", tmp_path)

    assert (tmp_path / "install_us_part_2.sql").exists()
    assert max(len(file.read_bytes().replace(b"\n", b"\r\n")) for file in tmp_path.iterdir()) < 1_000_000
