import json
import socket

import google.auth
import pytest
from google.api_core.exceptions import GoogleAPICallError
from google.auth.credentials import AnonymousCredentials
from google.auth.exceptions import DefaultCredentialsError
from google.oauth2.service_account import Credentials
from local_bigquery.errors import BigQueryError

from bqtools import Project
from bqtools.cloud.client import Connection

ACCOUNT = "deployer@acme-data.iam.gserviceaccount.com"


def test_the_emulator_gets_every_request_anonymously(engine, sent, monkeypatch):
    monkeypatch.setenv("BIGQUERY_EMULATOR_HOST", engine.endpoint.removeprefix("http://"))
    monkeypatch.setattr(google.auth, "default", lambda **_: pytest.fail("looked for credentials"))
    connection = Connection("acme-data", impersonate=ACCOUNT)
    assert next(iter(connection.bigquery("eu").query_and_wait("SELECT 1")))[0] == 1
    assert list(connection.transfers().list_transfer_configs(parent="projects/nothing-here/locations/eu")) == []
    assert [r.url for r in sent if not r.url.startswith(engine.endpoint) or "authorization" in r.headers] == []


def test_jobs_carry_the_labels_the_location_and_the_byte_cap(emulator, sent):
    data = {"project": "acme-data", "regions": ["eu"], "job_labels": {"team": "data"}, "max_gb_billed": 9}
    Project.from_dict(data, job_labels={"run": "7"}, max_gb_billed=1.5).client().query("SELECT 1").result()
    job = json.loads(sent[0].body)
    assert job["jobReference"]["location"] == "EU"
    assert job["configuration"]["labels"].items() >= {"team": "data", "run": "7"}.items()
    assert job["configuration"]["query"]["maximumBytesBilled"] == "1500000000"
    assert job["configuration"]["query"]["scriptOptions"]["statementByteBudget"] == "1500000000"


def test_a_failed_script_is_not_submitted_again(emulator, observe):
    runs = []

    def fail(statement):
        runs.append(statement.text)
        raise BigQueryError("jobRateLimitExceeded", "try again")

    observe(fail)
    client, script = Connection("acme-data").bigquery(), "SELECT 1; SELECT 2"
    for run in (lambda: client.query(script).result(), lambda: client.query_and_wait(script)):
        with pytest.raises(GoogleAPICallError):
            run()
    assert len(runs) == 2


@pytest.mark.parametrize("account", [None, ACCOUNT])
def test_the_token_may_read_google_sheets(monkeypatch, account):
    def default(scopes):
        return Credentials(None, ACCOUNT, "http://127.0.0.1/token", scopes=scopes), None

    monkeypatch.setattr(google.auth, "default", default)
    credentials = Connection("acme-data", account, endpoint=None).credentials
    scopes = credentials._target_scopes if account else credentials.scopes
    assert {scope.rpartition("/")[2] for scope in scopes} == {"cloud-platform", "drive.readonly"}


def test_impersonation_wraps_the_callers_credentials(monkeypatch):
    monkeypatch.setattr(google.auth, "default", lambda **_: (AnonymousCredentials(), None))
    assert Connection("acme-data", ACCOUNT, endpoint=None).credentials.service_account_email == ACCOUNT


def test_missing_credentials_are_one_line(cli, monkeypatch):
    def none(**_):
        raise DefaultCredentialsError("a long\nstory")

    monkeypatch.delenv("BIGQUERY_EMULATOR_HOST")
    monkeypatch.setattr(google.auth, "default", none)
    [line] = cli("plan", "--project", "acme-data", "--region", "eu", status=1).stderr.splitlines()
    assert "gcloud auth application-default login" in line


def test_an_engine_that_is_not_running_is_reported_at_once(cli, monkeypatch):
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        monkeypatch.setenv("BIGQUERY_EMULATOR_HOST", f"127.0.0.1:{unanswered.getsockname()[1]}")
        assert "bqtools local serve" in cli("plan", "--project", "acme-data", "--region", "eu", status=1).stderr
