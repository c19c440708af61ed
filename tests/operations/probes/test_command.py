"""`bqtools doctor --live` as a user meets it: where it works, what it prints, and what it leaves."""

import json
import os
import signal
import threading
import time

import google.auth
import pytest
from click.testing import CliRunner
from local_bigquery.errors import BigQueryError

from bqtools.cli import doctor_live, main
from bqtools.ga4.events import Ga4Events
from bqtools.local.billing.bill import Rules
from bqtools.operations import probes
from bqtools.operations.probes import ga4, jobs, samples, scratch
from tests.docs.pages import ROOT
from tests.support.proxy import after_it_arrives, hang_up, refusal

pytestmark = [pytest.mark.billed, pytest.mark.no_type_check]
PROJECT = "live-project"
MIB = 2**20
NO_BILLING = (
    "Billing has not been enabled for this project. Enable billing at https://console.cloud.google.com/billing. "
    "DML queries are not allowed in the free tier. Set up a billing account to remove this restriction."
)


@pytest.fixture(autouse=True)
def _no_project_at_hand(proxy, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("GOOGLE_CLOUD_PROJECT", raising=False)


@pytest.fixture
def datasets(engine):
    """Lists the project's datasets."""
    client = engine.client(PROJECT)
    yield lambda: [dataset.dataset_id for dataset in client.list_datasets()]
    for dataset in client.list_datasets():
        client.delete_dataset(dataset, delete_contents=True)


def doctor(line, exit_code=0):
    result = CliRunner().invoke(main, ["doctor", *line.split()], catch_exceptions=False)
    assert result.exit_code == exit_code, result.output
    return result


def live(line, exit_code=0):
    return doctor(f"--live --project {PROJECT} --region eu {line}", exit_code)


def statuses(result):
    [report] = json.loads(result.stdout)
    return {each["name"]: (each["status"], each["detail"]) for each in report["results"]}


def raising(reason, message, applies):
    def observer(seen):
        if applies(seen):
            raise BigQueryError(reason, message)

    return observer


def test_it_needs_no_project_file_and_touches_only_its_own_dataset(engine, proxy, datasets):
    engine.client(PROJECT).create_dataset("bqtools_scratch_of_a_colleague")

    result = live("row_count older_shards")

    assert result.stdout == (
        f"{PROJECT} in eu: what bqtools relies on\n  ok        older_shards\n"
        f"{PROJECT} in eu: for information\n  ok        row_count\n"
        "2 ok, 0 failed, 0 not tried; billed 10.0 MiB (under $0.01)\n"
    )
    [dataset] = [call.request.json for call in proxy.seen(r"^POST \S+/datasets$")]
    name = dataset["datasetReference"]["datasetId"]
    assert (dataset["location"], dataset["defaultTableExpirationMs"]) == ("EU", "86400000")
    assert list(dataset["labels"]) == ["bqtools_scratch"]
    assert "2 of 2" in result.stderr
    assert f"removed {PROJECT}.{name}" in result.stderr
    assert {call.request.path.split("/")[6] for call in proxy.seen(r"^\w+ \S+/datasets/")} == {name}
    assert datasets() == ["bqtools_scratch_of_a_colleague"]


def places(line):
    return [(report["project"], report["region"]) for report in json.loads(doctor(f"--live --json {line}").stdout)]


def test_the_place_comes_from_the_options_the_project_file_or_the_environment(tmp_path, monkeypatch):
    assert "Give --project and --region" in doctor("--live", 2).stderr
    monkeypatch.setenv("GOOGLE_CLOUD_PROJECT", "usual-project")
    assert places("row_count") == [("usual-project", "us")]
    assert places("row_count --region EU") == [("usual-project", "eu")]

    targets = {"prod": {}, "dev": {"project": "dev-project"}}
    document = {"project": "file-project", "regions": ["eu", "us-east1"], "targets": targets}
    (tmp_path / "bqtools.yaml").write_text(json.dumps(document))
    assert places("row_count") == [("file-project", "eu"), ("file-project", "us-east1")]
    assert places("row_count -t dev --region us-east1") == [("dev-project", "us-east1")]
    assert places("row_count --project other-project") == [("other-project", "us")]
    assert "no region `asia-east1`" in doctor("--live --region asia-east1", 2).stderr


def test_the_last_resort_is_the_project_of_the_login(monkeypatch):
    monkeypatch.delenv("BIGQUERY_EMULATOR_HOST")
    monkeypatch.setattr(google.auth, "default", lambda scopes: (None, "login-project"))

    assert doctor_live._usual_project() == "login-project"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"--live --project {PROJECT} row_cont", "Did you mean `row_count`?"),
        (f"--live --project {PROJECT} --region mars", "not a BigQuery location"),
        (f"--live --project {PROJECT} --tag daily", "leave out --tag"),
        (f"--live --project {PROJECT} --file other.yaml", "leave out --file"),
        (f"--live --project {PROJECT} --target dev", "leave out --target"),
        ("--live --file other.yaml", "There is no other.yaml"),
        (f"--project {PROJECT}", "only with --live"),
    ],
)
def test_bad_usage_sends_nothing(proxy, line, message):
    assert message in doctor(line, 2).stderr
    assert proxy.calls == []


def test_only_a_failure_that_bqtools_relies_on_fails_the_command(engine, observe, monkeypatch):
    monkeypatch.setattr(engine.meter, "rules", Rules(shared_scans=True))
    informative = live("separate_scans").stdout
    observe(raising("invalidQuery", "No such field", lambda seen: "UNNEST(items)" in seen.text))
    serious = live("older_shards", 1).stdout

    assert "for information\n  failed    separate_scans. Assumed: Two scans" in informative
    assert "A higher bill: The rows are right" in informative
    assert "what bqtools relies on\n  failed    older_shards" in serious
    assert all(words in serious for words in ("Seen: No such field", "Wrong rows: ", "What to do: ", "1 failed"))


def test_a_project_without_billing_gets_one_message(observe, datasets):
    observe(raising("billingNotEnabled", NO_BILLING, lambda seen: seen.kind == "dml"))

    text, as_json = live("", 1), live("--json", 1)

    assert text.stdout == ""
    [error] = [line for line in text.stderr.splitlines() if "billing" in line.lower()]
    assert error.startswith("Error: ")
    assert {status for status, _ in statuses(as_json).values()} == {"not_tried"}
    assert datasets() == []


@pytest.mark.parametrize(("path", "permission"), [("(jobs|queries)", "jobs.create"), ("datasets", "datasets.create")])
def test_a_missing_permission_gets_one_message_and_nothing_is_deleted(proxy, path, permission):
    denial = f"Access Denied: User does not have bigquery.{permission} permission in project {PROJECT}."
    proxy.on(rf"^POST \S+/{path}", refusal(403, "accessDenied", denial), times=None)

    result = live("", 1)

    assert (result.stdout, result.stderr.count(permission)) == ("", 1)
    assert "docs/permissions.md" in result.stderr
    assert proxy.seen("^DELETE") == []


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "reason", "start"),
    [
        ("row_policies", "accessDenied", "CREATE ROW ACCESS POLICY"),
        # The library catches these two, and raises errors of its own.
        ("row_policies", "quotaExceeded", "SELECT 1 FROM"),
        ("own_writes", "accessDenied", "WITH offending"),
        # BigQuery refuses SQL that only prepares the probe.
        ("own_writes", "invalidQuery", "CREATE OR REPLACE TABLE FUNCTION"),
    ],
)
def test_trouble_of_another_kind_disproves_nothing(shared_library, observe, name, reason, start):
    observe(raising(reason, "Not today", lambda seen: seen.text.startswith(start)))

    found = statuses(live(f"--json row_count {name}", 1))

    assert found["row_count"] == ("ok", "")
    assert found[name][0] == "not_tried"
    assert "Not today" in found[name][1]


def test_probes_that_need_a_refused_library_are_not_tried(observe):
    observe(raising("invalidQuery", "Bad body", lambda seen: seen.text.startswith("CREATE OR REPLACE FUNCTION")))

    text = live("routines lock far_expiry row_count", 1).stdout

    assert "  not tried lock, far_expiry: Could not make the library: " in text
    assert "1 ok, 1 failed, 2 not tried" in text


def test_hidden_byte_counts_are_no_pass(engine, monkeypatch):
    monkeypatch.setattr(engine.meter, "prices_jobs", False)

    assert statuses(live("--json separate_scans"))["separate_scans"][0] == "not_tried"


def test_bigquery_is_told_to_refuse_a_dear_statement(engine, monkeypatch):
    monkeypatch.setattr(engine.meter, "scale", {"*_raw_*": 10**6})

    result = live("--json separate_scans")

    status, detail = statuses(result)["separate_scans"]
    assert (status, json.loads(result.stdout)[0]["bytes_billed"]) == ("not_tried", 0)
    assert f"limit for bytes billed: {100 * MIB}" in detail


@pytest.mark.slow
def test_the_same_holds_inside_a_script(engine, shared_library, monkeypatch):
    monkeypatch.setattr(engine.meter, "scale", {"*_raw_*": 200_000})

    status, detail = statuses(live("--json shard_pruning", 1))["shard_pruning"]

    assert status == "not_tried"
    assert f"limit for bytes billed: {100 * MIB}" in detail


@pytest.fixture
def endless_script(shared_library, monkeypatch):
    """`own_writes` bills 10 MiB again and again, as a run would that never got its lock."""

    def script(_scratch, _name, table, **_):
        return f"INSERT INTO `{table}` (a) VALUES (1); LOOP SELECT SUM(a) FROM `{table}`; END LOOP"

    monkeypatch.setattr(samples, "script", script)
    monkeypatch.setattr(probes, "WATCH_SECONDS", 0.02)


@pytest.mark.slow
def test_a_script_that_bills_past_the_cap_is_cancelled(endless_script, observe, datasets, monkeypatch):
    monkeypatch.setattr(jobs, "CAP", 50 * MIB)
    observe(lambda seen: time.sleep(0.2) if seen.text.startswith("SELECT SUM") else None)

    result = live("--json own_writes many_shards", 1)

    assert {status for status, _ in statuses(result).values()} == {"not_tried"}
    assert all("cap of 50.0 MiB" in detail for _, detail in statuses(result).values())
    assert 50 * MIB <= json.loads(result.stdout)[0]["bytes_billed"] < 300 * MIB
    assert datasets() == []


@pytest.mark.slow
def test_ctrl_c_cancels_the_jobs_and_removes_the_dataset(engine, endless_script, observe, datasets, monkeypatch):
    monkeypatch.setattr(jobs, "CAP", 2**60)
    once = threading.Lock()

    def press(seen):
        if seen.text.startswith("SELECT SUM") and once.acquire(blocking=False):
            os.kill(os.getpid(), signal.SIGINT)

    observe(press)
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        result = live("own_writes", 1)
    finally:
        signal.signal(signal.SIGINT, handler)

    assert (result.stdout, datasets()) == ("", [])
    assert "Aborted" in result.stderr
    assert list(engine.client(PROJECT).list_jobs(state_filter="running")) == []


def test_a_fault_in_a_probe_is_raised_and_the_dataset_removed(datasets, monkeypatch):
    monkeypatch.setattr(samples, "new_table", lambda _: 1 / 0)

    with pytest.raises(ZeroDivisionError):
        live("row_count")

    assert datasets() == []


def test_a_dataset_that_cannot_be_removed_is_named(proxy, datasets):
    proxy.on("^DELETE", refusal(403, "accessDenied", "Permission bigquery.datasets.delete denied"))

    result = live("row_count", 1)

    [left] = datasets()
    assert "1 ok" in result.stdout
    assert f"DROP SCHEMA `{PROJECT}.{left}` CASCADE" in result.stderr


def test_a_dataset_whose_creation_got_no_answer_is_used_and_removed(proxy, datasets):
    lost = proxy.on(r"^POST \S+/datasets$", after_it_arrives(hang_up))

    assert "1 ok" in live("row_count").stdout
    assert (lost.played, datasets()) == (1, [])


def test_a_dataset_of_the_same_name_is_left_alone(engine, datasets, monkeypatch):
    engine.client(PROJECT).create_dataset("bqtools_scratch_taken")
    monkeypatch.setattr(scratch.secrets, "token_hex", lambda _: "taken")

    assert "exists already" in live("row_count", 1).stderr
    assert datasets() == ["bqtools_scratch_taken"]


def test_no_option_of_the_events_model_is_left_out():
    options = Ga4Events(**ga4.every_option("marts.lookup")).model_dump(exclude_defaults=True)

    assert options.keys() == Ga4Events.model_fields.keys()


def test_the_manual_lists_every_probe_in_its_group():
    relied_on, _, informative = (ROOT / "docs/live-check.md").read_text("utf-8").partition("## For information")

    for name, probe in probes.PROBES.items():
        assert f"| `{name}` |" in (relied_on if probe.is_relied_on else informative)
