"""The engine as users start it. One runs in a process at a time, so these use processes of their own."""

import socket
import subprocess
import sys

import pytest
from google.auth.credentials import AnonymousCredentials
from google.cloud import bigquery

from bqtools.errors import BqtoolsError
from bqtools.local import Engine

SERVE = [sys.executable, "-c", "from bqtools.cli import main; main()", "local", "serve", "--port"]
USERS_TEST = """
import datetime
from bqtools.local import Engine

def test_data_outlasts_a_server():
    with Engine(data_dir="data") as engine:
        [row] = engine.client("p").query_and_wait("SELECT d.f(x) FROM d.t")
    assert row[0] == 2

def test_fixtures(bqtools_engine, bqtools_client, bqtools_dataset):
    bqtools_engine.set_clock(datetime.datetime(2024, 5, 6))
    bqtools_client.query_and_wait(f"CREATE TABLE `{bqtools_dataset}.t` AS SELECT CURRENT_DATE() AS d")
    [row] = bqtools_client.list_rows(f"{bqtools_dataset}.t")
    assert str(row.d) == "2024-05-06"
    assert list(bqtools_client.list_datasets("p")) == []
"""


@pytest.mark.slow
def test_a_server_keeps_its_data_and_users_tests_get_fixtures(tmp_path):
    with subprocess.Popen([*SERVE, "0", "--data-dir", tmp_path / "data"], stdout=subprocess.PIPE, text=True) as server:
        try:
            endpoint = server.stdout.readline().split()[2].rstrip(".")
            assert endpoint.startswith("http://127.0.0.1:")
            client = bigquery.Client("p", AnonymousCredentials(), client_options={"api_endpoint": endpoint})
            client.query_and_wait(
                "CREATE SCHEMA d; CREATE TABLE d.t AS SELECT 1 AS x; CREATE FUNCTION d.f(x INT64) AS (x + 1)"
            )
        finally:
            server.terminate()
    assert server.returncode == 0
    (tmp_path / "test_users.py").write_text(USERS_TEST)
    command = [sys.executable, "-m", "pytest", "--disable-plugin-autoload", "-p", "bqtools.local.pytest_plugin"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert "2 passed" in result.stdout, result.stdout


def test_a_port_in_use_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        result = subprocess.run([*SERVE, port], capture_output=True, text=True)
    assert result.returncode == 1
    assert f"Cannot listen on port {port}" in result.stderr


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setattr("bqtools.local.engine.find_spec", lambda name: None)
    with pytest.raises(BqtoolsError, match=r"pip install '\.\[local\]'"), Engine():
        pass


def test_a_second_engine_is_refused(engine):
    with pytest.raises(BqtoolsError, match="already running"), Engine():
        pass
