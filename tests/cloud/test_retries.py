"""Errors that pass, played by a proxy to the official client."""

import threading

import pytest
from google.api_core.exceptions import BadRequest, Forbidden, GoogleAPICallError
from google.cloud import bigquery
from requests.adapters import HTTPAdapter

from bqtools.cloud import retrying
from bqtools.cloud.client import Connection
from bqtools.cloud.dry_runs import dry_run
from bqtools.cloud.jobs import execute
from bqtools.cloud.loads import load_files
from bqtools.cloud.tables import has_row_policies
from tests.support.proxy import after_it_arrives, hang_up, refusal, reply
from tests.support.workspace import PROJECT

PASSING = {
    "rate limit": refusal(403, "rateLimitExceeded"),
    "backend": refusal(503, "backendError"),
    "internal": refusal(500, "internalError"),
    "gateway": refusal(504),
    "too many": refusal(429),
    "hang-up": hang_up,
}
JOB_FAULTS = ["jobInternalError", "jobBackendError", "jobRateLimitExceeded", "tableUnavailable"]


@pytest.fixture
def client(space, proxy):
    space.query("CREATE TABLE `~.t` (n INT64)")
    return Connection(PROJECT).bigquery("eu")


def numbers(space):
    return [n for (n,) in space.query("SELECT n FROM `~.t` ORDER BY n")]


def fails_as_a_job(reason):
    """The job is accepted, and has failed by the time of the answer."""

    def play(call):
        status = {"state": "DONE", "errorResult": {"reason": reason, "message": "It broke"}}
        return reply(call.request.get_json() | {"status": status})

    return play


@pytest.mark.parametrize("error", PASSING)
def test_every_kind_of_request_outlasts_an_error_that_passes(space, proxy, client, error):
    table = f"{space.dataset}.t"
    for request in (
        lambda: client.get_table(table).table_id == "t",
        lambda: [each.table_id for each in client.list_tables(space.dataset)] == ["t"],
        lambda: list(client.list_rows(table)) == [],
        lambda: dry_run(client, "SELECT 4 AS four").schema[0].name == "four",
        lambda: next(client.query_and_wait("SELECT 4"))[0] == 4,
        lambda: execute(client, "SELECT 4 AS n", print).rows == [{"n": 4}],
    ):
        rule = proxy.on("", PASSING[error], times=2)
        assert request()
        assert rule.played == 2


@pytest.mark.parametrize("reason", JOB_FAULTS)
def test_a_failed_read_is_run_again_under_a_new_id(proxy, client, reason):
    proxy.on("POST", refusal(400, reason), times=2)
    sql = "CREATE TEMP FUNCTION f() AS (';'); -- One; two\nWITH one AS (SELECT f() AS mark) SELECT * FROM one;"
    assert next(client.query_and_wait(sql))[0] == ";"
    assert len({call.query["requestId"] for call in proxy.seen("POST")}) == 3
    proxy.on("POST", refusal(400, reason))
    assert dry_run(client, "SELECT 1 AS one").schema[0].name == "one"


@pytest.mark.parametrize("answer", [refusal(400, "invalidQuery"), refusal(403, "quotaExceeded"), refusal(501)])
def test_a_refusal_is_not_repeated(proxy, client, answer):
    rule = proxy.on("POST", answer, times=None)
    with pytest.raises(GoogleAPICallError, match="Something went wrong"):
        client.query_and_wait("SELECT 1")
    assert rule.played == 1


@pytest.mark.parametrize("answer", [refusal(400, "jobInternalError"), refusal(403, "rateLimitExceeded")])
def test_an_error_that_does_not_pass_is_not_taken_for_a_verdict(space, proxy, client, monkeypatch, answer):
    monkeypatch.setattr(retrying, "PATIENCE_SECONDS", 0.1)
    table = client.get_table(f"{space.dataset}.t")
    proxy.on("POST", answer, times=None)
    with pytest.raises(GoogleAPICallError, match=r"Something went wrong\. Gave up at try") as raised:
        has_row_policies(client, table)
    assert not isinstance(raised.value, BadRequest | Forbidden)
    assert "running" not in str(raised.value)


@pytest.mark.parametrize("error", ["backend", "hang-up"])
def test_a_write_whose_answer_is_lost_is_made_once(space, proxy, client, error):
    insert = f"INSERT `{space.dataset}.t` VALUES "
    capped = Connection(PROJECT, max_bytes_billed=10**9).bigquery("eu")
    for write in (
        lambda: client.query_and_wait(f"{insert} (1)"),
        lambda: capped.query_and_wait(f"{insert} (2)"),
        lambda: execute(client, f"{insert} (3)", print, repeat=True),
    ):
        proxy.on("POST", after_it_arrives(PASSING[error]))
        denial = proxy.on("GET .*/jobs/", refusal(404, "notFound", "Not found: Job"), times=2)
        write()
    assert denial.played
    assert numbers(space) == [1, 2, 3]


def test_a_request_that_is_never_answered_times_out_and_is_sent_again(space, proxy, client, monkeypatch):
    monkeypatch.setattr(retrying, "TIMEOUT_SECONDS", 0.5)
    is_over = threading.Event()

    def stall(call):
        is_over.wait(5)
        return refusal(400, "invalid", "The client went on waiting")(call)

    proxy.on("GET", stall)
    try:
        assert client.get_table(f"{space.dataset}.t").table_id == "t"
    finally:
        is_over.set()


@pytest.mark.parametrize("reason", ["internalError", "jobInternalError", "rateLimitExceeded"])
def test_a_failed_script_is_run_again_only_if_that_is_safe(space, proxy, client, reason):
    insert = f"INSERT `{space.dataset}.t` VALUES (7)"
    proxy.on("POST", fails_as_a_job(reason))
    assert execute(client, insert, print).error == "It broke"
    assert numbers(space) == []

    proxy.on("POST", fails_as_a_job(reason))
    outcome = execute(client, insert, print, repeat=True)
    assert (outcome.error, numbers(space)) == (None, [7])
    assert outcome.job_id not in outcome.earlier_errors[0]

    proxy.on("POST", fails_as_a_job(reason), times=None)
    assert "It broke. Gave up" in execute(client, insert, print, repeat=True).error


@pytest.mark.parametrize(
    ("pattern", "answer"),
    [
        ("POST /upload", PASSING["rate limit"]),
        ("POST /upload", hang_up),
        ("PUT /upload", PASSING["backend"]),
        ("PUT /upload", after_it_arrives(PASSING["backend"])),
        ("PUT /upload", after_it_arrives(hang_up)),
    ],
)
def test_each_file_is_loaded_once(space, proxy, client, tmp_path, pattern, answer):
    rule = proxy.on(pattern, answer, times=2)
    assert load(space, client, tmp_path) == [5, 6]
    assert rule.played == 2


def test_a_load_that_meets_the_tables_rate_limit_is_run_again(space, proxy, client, tmp_path):
    def fail(call):
        reference = {"projectId": PROJECT, "jobId": "limited"}
        status = {"state": "DONE", "errorResult": {"reason": "rateLimitExceeded", "message": "Too many updates"}}
        return reply({"jobReference": reference, "configuration": {"load": {}}, "status": status})

    proxy.on("PUT /upload", fail, times=3)
    assert load(space, client, tmp_path) == [5, 6]


def load(space, client, folder):
    files = [folder / "5.json", folder / "6.json"]
    for file in files:
        file.write_text(f'{{"n": {file.stem}}}')
    config = bigquery.LoadJobConfig(source_format="NEWLINE_DELIMITED_JSON", write_disposition="WRITE_APPEND")
    assert load_files(client, files, client.get_table(f"{space.dataset}.t"), config) == 2
    return numbers(space)


@pytest.mark.slow
def test_an_incremental_run_is_repeated_and_a_full_one_is_not(space, proxy):
    space.shard(3, 30)
    proxy.on("POST .* CREATE OR REPLACE TABLE FUNCTION", refusal(500, "internalError"))
    proxy.on("POST .* CALL", refusal(400, "jobBackendError"))
    space.deploy(orders={})

    proxy.on("POST .* CALL", fails_as_a_job("internalError"))
    assert space.json("run --mode full", exit_code=1)[0]["errors"] == ["It broke"]
    proxy.on("POST .* CALL", fails_as_a_job("internalError"))
    [result] = space.json("run")
    assert "It broke" in result["warnings"][0]
    assert space.rows() == [(3, 30)]


@pytest.mark.slow
def test_every_request_of_every_command_has_a_time_out_and_survives_a_first_refusal(space, proxy, monkeypatch):
    timeouts, refused, send = [], set(), HTTPAdapter.send

    def watch(adapter, request, **options):
        if str(space.engine.port) not in request.url:
            timeouts.append((options["timeout"], request.url))
        return send(adapter, request, **options)

    def refuse_once(call):
        # The library's hundreds of routines are one kind of request.
        kind = call.line.split("`")[0] if "CREATE OR REPLACE" in call.line else call.line
        kind = kind.partition("/jobs/")[0].partition("/queries/")[0]
        if kind in refused:
            return call.forward()
        refused.add(kind)
        return refusal(400, "jobInternalError")(call) if call.query.get("query") else PASSING["backend"](call)

    (space.folder / "in").mkdir()
    (space.folder / "in" / "2026-01-04.jsonl").write_text('{"n": 40}')
    sql = (
        "SELECT file_date AS day, CAST(JSON_VALUE(data, '$.n') AS INT64) AS n FROM {{ source }} "
        "WHERE {{ bqtools.in_range('file_date') }}"
    )
    flow = {"source": None, "files": {"url": "in"}, "transform": "parse.sql", "schedule": "every 3 hours"}
    space.write({"parse": sql}, orders=flow | {"outputs": [{"url": "out"}]})
    monkeypatch.setattr(HTTPAdapter, "send", watch)
    proxy.on("", refuse_once, times=None)
    for command in ("plan", "deploy", "run", "deliver", "status", "history", "doctor", "graph", "verify --dry-run"):
        space.cli(command)
    assert space.rows() == [(4, 40)]
    assert space.json("status")[0]["failures"] == []
    assert {"upload", "v1", "bigquery"} == {url.split("/")[3] for _, url in timeouts}
    assert [url for timeout, url in timeouts if not timeout] == []
