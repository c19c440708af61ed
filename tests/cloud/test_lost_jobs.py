"""A job whose end we do not see is never said to have failed."""

import signal
import threading

import pytest

from bqtools.cloud import retrying
from bqtools.cloud.client import Connection
from bqtools.cloud.following import JobLost
from bqtools.cloud.jobs import execute
from tests.support.proxy import after_it_arrives, hang_up, refusal, reply
from tests.support.workspace import PROJECT


@pytest.fixture
def client(space, proxy, monkeypatch):
    monkeypatch.setattr(retrying, "PATIENCE_SECONDS", 0.2)
    monkeypatch.setattr(retrying, "SHORT_PATIENCE_SECONDS", 0.2)
    return Connection(PROJECT).bigquery("eu")


def still_running(call):
    """The engine's answer, as if the job took longer."""
    answer = call.forward().get_json()
    if "status" in answer:
        return reply(answer | {"status": {"state": "RUNNING"}})
    return reply({"jobReference": answer["jobReference"], "jobComplete": False})


def ctrl_c(call):
    signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
    return call.forward()


@pytest.fixture
def interruptible():
    """A shell starts background jobs with Ctrl-C ignored."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


def started(proxy):
    body = proxy.seen("POST .*/(jobs|queries) ")[-1].request.get_json()
    return body.get("requestId") or body["jobReference"]["jobId"]


@pytest.mark.parametrize("answer", [hang_up, refusal(503, "backendError"), refusal(400, "jobInternalError")])
def test_errors_while_waiting_do_not_count_as_the_jobs(proxy, client, answer):
    for ask in (lambda: execute(client, "SELECT 8 AS n", print).rows, lambda: client.query_and_wait("SELECT 8 AS n")):
        proxy.on("POST", still_running)
        proxy.on("GET .*/jobs/", still_running, times=4)
        proxy.on("GET .*/queries/", answer, times=3)
        assert [row["n"] for row in ask()] == [8]
    assert len(proxy.seen("POST")) == 2


def test_a_failure_that_looks_like_an_outage_is_not_waited_out(proxy, client):
    proxy.on("POST", still_running)
    proxy.on("GET .*/jobs/", still_running)
    proxy.on("GET .*/queries/", refusal(500, "internalError"), times=None)
    assert "the job's own" in execute(client, 'SELECT ERROR("the job\'s own")', print).error


@pytest.mark.parametrize("answer", [hang_up, refusal(502), refusal(404, "notFound"), refusal(403, "accessDenied")])
def test_a_job_that_cannot_be_followed_is_named(proxy, client, answer):
    proxy.on("POST .*/(jobs|queries) ", still_running, times=None)
    proxy.on("GET", answer, times=None)
    for ask in (lambda: execute(client, "SELECT 1", print, repeat=True), lambda: client.query_and_wait("SELECT 1")):
        with pytest.raises(JobLost, match="may still be running") as raised:
            ask()
        assert raised.value.job_id == started(proxy)
    assert len(proxy.seen("POST .* SELECT")) == 2


def test_a_job_whose_start_is_never_confirmed_is_named(proxy, client):
    proxy.on("POST", after_it_arrives(hang_up), times=None)
    with pytest.raises(JobLost) as raised:
        execute(client, "SELECT 1", print)
    assert started(proxy) in str(raised.value)


@pytest.mark.parametrize("answer", [refusal(403, "accessDenied"), refusal(401, "authError")])
def test_a_job_is_named_if_its_answer_is_lost_and_the_next_request_refused(proxy, client, answer):
    proxy.on("POST", after_it_arrives(hang_up))
    proxy.on("POST", answer, times=None)
    with pytest.raises(JobLost) as raised:
        execute(client, "SELECT 1", print)
    assert raised.value.job_id == started(proxy)


def test_ctrl_c_names_a_job_that_it_does_not_cancel(proxy, client, interruptible):
    proxy.on("POST .*/cancel", refusal(403, "accessDenied"))
    for ask in (lambda: execute(client, "SELECT 1", print), lambda: client.query_and_wait("SELECT 1")):
        proxy.on("POST", still_running)
        proxy.on("GET", ctrl_c)
        with pytest.raises(KeyboardInterrupt, match="goes on") as raised:
            ask()
        assert started(proxy) in str(raised.value)


@pytest.mark.slow
def test_the_commands_say_that_the_job_may_go_on(space, proxy, request, interruptible):
    space.shard(6, 60)
    space.deploy(orders={})
    request.getfixturevalue("client")
    proxy.on("POST .* CALL", still_running, times=None)
    outage = proxy.on("GET .*/jobs/", hang_up, times=None)

    result = space.cli("run", exit_code=1)
    assert result.stdout == "orders: outcome unknown, as the job may still be running\n"
    assert started(proxy) in result.stderr
    space.client.get_job(started(proxy)).result()
    assert space.rows() == [(6, 60)]
    [result] = space.json("run", exit_code=1)
    assert (result["status"], result["job_id"]) == ("unknown", started(proxy))
    space.client.get_job(started(proxy)).result()

    # A deploy that is refused removes what it has made, but this one's job may need it.
    space.write(orders={}, more={})
    outage.answer = refusal(404, "notFound")
    proxy.on("POST .*/cancel", hang_up, times=None)
    assert "may still be running" in space.cli("deploy more", exit_code=1).stderr
    space.client.get_job(started(proxy)).result()
    assert space.rows("more") == []

    outage.answer = ctrl_c
    assert "goes on" in space.cli("run orders --dry-run", exit_code=1).stderr
    space.client.get_job(started(proxy)).result()
