"""The library alone, in two regions. Each test leaves it as it found it."""

import json

import pytest
from google.cloud import bigquery
from local_bigquery.errors import BigQueryError

from bqtools import Project
from bqtools.deploy.live import Definition
from bqtools.library import routines as library
from bqtools.library.routines import render_library

PROJECT = "library-tests"
ARGUMENTS = ["--project", PROJECT, "--region", "EU", "--region", "europe-west1"]
EU = f"{PROJECT}.eu"
NAMES = {routine.id.name for routine in render_library(EU)}


@pytest.fixture(scope="module")
def client(emulator):
    return emulator.client(PROJECT)


@pytest.fixture(scope="module")
def project(emulator, cli):
    """The first deploy dies midway, and a second finishes it."""

    def die(statement):
        if statement.text.startswith(f"CREATE OR REPLACE PROCEDURE `{EU}.run_flow`"):
            raise RuntimeError("the power went")

    emulator.observers.append(die)
    try:
        assert f"Could not create {EU}.run_flow: the power went" in cli("deploy", *ARGUMENTS, status=1).stderr
    finally:
        emulator.observers.remove(die)
    rest = json.loads(cli("deploy", *ARGUMENTS, "--json").stdout)["changes"]
    assert 0 < len(rest) < len(NAMES)
    return Project.from_dict({"project": PROJECT, "regions": ["eu"]})


def changed(plan):
    return [(change.action, change.name.removeprefix(f"{EU}.")) for change in plan.changes]


def routine(name):
    return next(routine for routine in render_library(EU) if routine.id.name == name)


@pytest.mark.slow
def test_each_region_gets_a_working_library_in_its_location(project, client):
    for dataset, location in [("eu", "EU"), ("europe_west1", "europe-west1")]:
        assert client.get_dataset(dataset).location == location
        assert {r.routine_id for r in client.list_routines(dataset)} == NAMES
        [row] = client.query_and_wait(f"SELECT `{PROJECT}.{dataset}.parse_resource_id`('a1.b.c').dataset_name")
        assert row[0] == "b"


def test_a_second_deploy_only_reads(project, cli, sent, emulator):
    assert cli("deploy", *ARGUMENTS).stdout == "No changes: everything is up to date.\n"
    assert [request.method for request in sent] == ["GET"] * 4
    assert all(r.url.startswith(emulator.endpoint) and "authorization" not in r.headers for r in sent)


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("get_first_date_shard", "\nBEGIN\n", "\nBEGIN\n  DECLARE note STRING DEFAULT 'by hand';\n"),
        ("get_first_date_shard", "\nBEGIN\n", "\nBEGIN\n  -- by hand\n"),
        ("get_first_date_shard", " STRING", " BYTES"),
        ("parse_resource_id", 'description = "', 'description = "by hand '),
    ],
)
def test_a_console_edit_is_shown_and_undone_and_nothing_else_is_written(project, client, observe, name, old, new):
    client.query_and_wait(routine(name).ddl.replace(old, new, 1))
    written = []
    observe(lambda statement: written.append(statement.text))
    plan = project.deploy()
    assert changed(plan) == [("update", name)]
    assert any(line[0] == "-" and ("by hand" in line or "BYTES" in line) for line in plan.changes[0].diff.splitlines())
    assert len(written) == 1
    assert changed(project.plan()) == []


def test_only_its_own_obsolete_routines_are_removed(project, client):
    signature = "Stored format 1; bqtools library 0.1.9"
    client.query_and_wait(f"CREATE FUNCTION `{EU}.old`() AS (1) OPTIONS (description = 'Old. {signature}')")
    client.query_and_wait(f"CREATE FUNCTION `{EU}.theirs`() AS (1) OPTIONS (description = 'Uses the bqtools library.')")
    assert changed(project.deploy()) == [("delete", "old")]
    assert "old" not in {r.routine_id for r in client.list_routines(EU)}
    client.delete_routine(f"{EU}.theirs")


def test_a_new_release_leaves_unchanged_routines_alone(project, monkeypatch):
    monkeypatch.setattr(library, "__version__", "0.99.0")
    assert changed(project.plan()) == []


def test_a_rate_limit_is_waited_out(project, client, observe):
    client.delete_routine(f"{EU}.run_flow")
    attempts = []

    def limit(statement):
        attempts.append(statement.text)
        if len(attempts) == 1:
            raise BigQueryError("jobRateLimitExceeded", "Exceeded rate limits")

    observe(limit)
    assert changed(project.deploy()) == [("create", "run_flow")]
    assert len(attempts) == 2


def test_a_missing_permission_is_one_line(project, client, cli, observe):
    client.delete_routine(f"{EU}.run_flow")
    denials = ["Access Denied: Permission bigquery.routines.create denied"]

    def deny(_):
        if denials:
            raise BigQueryError("accessDenied", denials.pop())

    observe(deny)
    [line] = cli("deploy", *ARGUMENTS, status=1).stderr.splitlines()
    assert "bigquery.routines.create denied. Ask for that permission" in line
    project.deploy()


def test_a_dataset_elsewhere_or_with_someone_elses_routine_stops_every_region(client, cli, sent):
    dataset = bigquery.Dataset(f"{PROJECT}.x_us")
    dataset.location = "asia-east1"
    client.create_dataset(dataset)
    client.query_and_wait(f"CREATE FUNCTION `{PROJECT}.x_us.run_flow`() AS (1)")
    sent.clear()
    error = cli("deploy", "--project", PROJECT, "--region", "eu,us", "--dataset-prefix", "x_", status=1).stderr
    assert "x_us is in asia-east1, not US" in error
    assert "did not make and would replace (run_flow)" in error
    assert {request.method for request in sent} == {"GET"}


@pytest.mark.parametrize(
    "stored", ["-- why\n(SELECT ')')\n-- end", "(SELECT ')')", "SELECT ')'", "(-- why\n(SELECT ')')\n-- end\n)"]
)
def test_a_body_matches_however_much_of_its_wrapping_is_stored(stored):
    wanted = Definition("", "", "-- why\n(SELECT ')')\n-- end", "")
    assert Definition("", "", stored, "").matches(wanted)
    assert not Definition("", "", stored.replace("')'", "') '"), "").matches(wanted)


def test_render_is_offline_and_writes_what_it_prints(cli, sent, tmp_path):
    printed = cli("render", *ARGUMENTS).stdout
    cli("render", *ARGUMENTS, "--out", tmp_path)
    files = sorted(tmp_path.rglob("*.sql"))
    assert len(files) == 2 * len(NAMES)
    assert tmp_path / f"{PROJECT}.europe_west1" / "run_flow.sql" in files
    assert all(file.read_text("utf-8") in printed for file in files)
    assert sent == []
