"""The engine reaches only its own data, and answers only this machine. Each test makes the targets that it aims at."""

import os
import socket

import duckdb
import pytest
import requests
from google.api_core.exceptions import BadRequest, GoogleAPICallError
from google.cloud import bigquery
from local_bigquery.engine import database

SECRET = "hunter2"


@pytest.fixture
def secret(tmp_path):
    path = tmp_path / "secret.csv"
    path.write_text(f"word\n{SECRET}\n")
    yield path
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_text() == f"word\n{SECRET}\n"


READS_AND_WRITES = [
    "SELECT content FROM read_text('{file}')",
    "SELECT * FROM read_csv('{file}')",
    "SELECT * FROM glob('{folder}/*')",
    "SELECT * FROM '{file}'",
    "SELECT * FROM query('FROM read_text(''{file}'')')",
    "COPY (SELECT 1) TO '{file}'",
    "ATTACH '{folder}/new.db' AS new",
    "EXPORT DATABASE '{folder}/dump'",
    "INSTALL '{folder}/x.duckdb_extension'",
    "LOAD '{folder}/x.duckdb_extension'",
    "PRAGMA enable_external_access = true",
    "RESET lock_configuration",
]


@pytest.mark.parametrize(
    "sql",
    [
        *READS_AND_WRITES,
        "SELECT * FROM `{file}`",
        "SELECT * FROM UNNEST([1]), LATERAL read_text('{file}')",
        "CREATE VIEW v AS SELECT * FROM read_text('{file}')",
        "SELECT * FROM duckdb_settings()",
        "SELECT getenv('ENGINE_TEST_WORD')",
        "SELECT current_setting('temp_directory')",
        "SET enable_external_access = TRUE",
        "CREATE MACRO m() AS 1",
        "CREATE SECRET s (TYPE http, BEARER_TOKEN 'x')",
        "CREATE SCHEMA `../x.d`",
    ],
)
def test_sql_is_refused_what_duckdb_adds(run, secret, monkeypatch, sql):
    monkeypatch.setenv("ENGINE_TEST_WORD", SECRET)
    with pytest.raises(BadRequest) as refusal:
        run(sql.format(file=secret, folder=secret.parent))
    assert SECRET not in refusal.value.message


@pytest.mark.parametrize("sql", READS_AND_WRITES)
def test_duckdb_refuses_it_too_should_a_translation_let_it_through(engine, secret, sql):
    with pytest.raises(duckdb.Error, match=r"disabled|locked"):
        database.execute(sql.format(file=secret, folder=secret.parent))


def test_duckdb_is_denied_other_files_in_the_data_folder_and_the_network(engine):
    beside = engine.storage_path("gs://bucket").parents[1] / "notes.txt"
    beside.write_text(SECRET)
    with socket.create_server(("127.0.0.1", 0)) as server:
        for target in (beside, beside.parent / "gcs/../notes.txt", f"http://127.0.0.1:{server.getsockname()[1]}/x"):
            with pytest.raises(duckdb.PermissionException):
                database.execute(f"FROM read_text('{target}')")
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


@pytest.mark.parametrize("form", ["{file}", "file://{file}", "gs://{file}", "gs://b/{up}", "gs://b/link/secret.csv"])
def test_loads_and_exports_stay_in_the_storage_folder(run, engine, secret, form):
    bucket = engine.storage_path("gs://b")
    bucket.mkdir(parents=True, exist_ok=True)
    (bucket / "link").unlink(missing_ok=True)
    (bucket / "link").symlink_to(secret.parent)
    uri, table = form.format(file=secret, up=os.path.relpath(secret, bucket)), f"{run.dataset}.t"
    run("CREATE TABLE t (word STRING)")
    for attempt in (
        lambda: run.client.load_table_from_uri(uri, table).result(),
        lambda: run.client.extract_table(table, uri.replace("secret", "new/secret")).result(),
        lambda: run(f"LOAD DATA INTO t FROM FILES (format = 'CSV', uris = ['{uri}'])"),
        lambda: run(f"EXPORT DATA OPTIONS (uri = '{uri}', format = 'CSV') AS SELECT 1 AS x"),
    ):
        with pytest.raises(BadRequest, match="Invalid URI"):
            attempt()


def test_a_project_id_is_no_path(run):
    config = bigquery.QueryJobConfig(default_dataset=bigquery.DatasetReference("a/b", "d"))
    with pytest.raises(GoogleAPICallError, match="Invalid project ID"):
        run.client.query_and_wait("SELECT 1", job_config=config)


def test_javascript_has_no_way_out(run):
    assert run("""
        CREATE TEMP FUNCTION doors() RETURNS STRING LANGUAGE js AS '''
          return ['JSON', 'require', 'process', 'fetch', 'XMLHttpRequest', 'read', 'load', 'os', 'Deno']
            .filter(name => name in globalThis).join();
        ''';
        SELECT doors()
    """) == [("JSON",)]


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"Host": "localhost:9050", "Origin": "http://localhost:3000"}, 200),
        ({"Host": "[::1]:9050"}, 200),
        ({"Host": "other.example"}, 403),
        ({"Host": "127.0.0.1.other.example"}, 403),
        ({"Origin": "https://other.example"}, 403),
        ({"Origin": "http://localhost.other.example"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_only_requests_addressed_to_loopback_are_answered(engine, headers, status):
    url = f"{engine.endpoint}/bigquery/v2/projects/engine-tests/queries"
    assert requests.post(url, json={"query": "SELECT 1"}, headers=headers, timeout=20).status_code == status
