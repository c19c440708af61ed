"""Scheduled queries when the Data Transfer API fails, or will not show them."""

import secrets
import sys

import pytest
from werkzeug.wrappers import Response

from bqtools import BqtoolsError
from bqtools.deploy.schedules import live_schedules, plan_schedules
from tests.support.proxy import after_it_arrives, hang_up, refusal

DENIED = refusal(403, message="The caller does not have permission")
DISABLED = refusal(403, message="BigQuery Data Transfer API has not been used in project 12 before or it is disabled.")


@pytest.fixture
def project(load, proxy):
    head = f"project: faults-{secrets.token_hex(4)}\nregions: [eu]\nname: shop\n"
    flows = "flows: {a: {source: r.a, transform: a.sql, destination: m.a, schedule: %s}}"
    return lambda schedule: load(flows % schedule, head=head)


def deploy(project):
    plan = plan_schedules(project, project.flows)
    plan.apply()
    return plan


@pytest.mark.parametrize(
    "answer", [refusal(429), refusal(500), hang_up, after_it_arrives(refusal(503)), after_it_arrives(hang_up)]
)
def test_each_change_is_made_once_despite_an_error(project, proxy, answer):
    rules = [proxy.on(method, answer) for method in ("GET", "POST", "PATCH", "DELETE")]
    for schedule, expected in (("every 2 hours", 1), ("every 4 hours", 1), ("false", 0)):
        deploy(project(schedule))
        assert [live.config.schedule for live in live_schedules(project(schedule))] == [schedule] * expected
    assert [rule.played for rule in rules] == [1, 1, 1, 1]


def test_schedules_that_cannot_be_read_are_not_taken_for_none(project, proxy, monkeypatch):
    deploy(project("every 2 hours"))
    rule = proxy.on("GET", DENIED, times=None)
    with pytest.raises(BqtoolsError, match=r"Cannot read the scheduled queries\. The caller does not have permission"):
        deploy(project("every 2 hours"))
    assert "it may still run" in deploy(project("false")).notes[0]

    rule.answer = DISABLED
    assert deploy(project("false")).notes == []
    monkeypatch.setitem(sys.modules, "google.cloud.bigquery_datatransfer", None)
    assert "'.[schedule]'" in deploy(project("false")).unread_schedules


@pytest.mark.parametrize(
    ("answer", "fix"),
    [
        (
            refusal(400, message="DTS service agent needs iam.serviceAccounts.getAccessToken permission or r@p"),
            "gcp-sa-bigquerydatatransfer.* roles/iam.serviceAccountTokenCreator",
        ),
        (refusal(403, message="No access to the Pub/Sub topic"), "pubsub.topics.getIamPolicy and setIamPolicy"),
    ],
)
def test_a_missing_right_is_named(project, proxy, answer, fix):
    proxy.on("POST", answer)
    with pytest.raises(BqtoolsError, match=fix):
        deploy(project("{when: every 2 hours, pubsub_topic: projects/acme-data/topics/runs}"))


@pytest.mark.slow
def test_no_command_calls_an_unreadable_schedule_up_to_date(space, proxy):
    space.shard(2, 20)
    space.deploy(orders={"schedule": "every 5 hours"})
    proxy.on("transferConfigs", DENIED, times=None)
    assert "Cannot read the scheduled queries" in space.cli("plan", exit_code=1).stderr
    levels = {each["check"]: each["level"] for each in space.json("doctor")}
    assert (levels["deployment"], levels["schedules"]) == ("skipped", "warning")

    space.write(orders={})
    for command in ("plan", "deploy"):
        assert space.cli(command).stdout.endswith("No changes, but the schedules were not checked.\n")


@pytest.mark.parametrize("status", [400, 404])
def test_any_refusal_to_list_them_says_what_was_asked(project, proxy, status):
    proxy.on("GET", refusal(status), times=None)
    with pytest.raises(BqtoolsError, match=r"Cannot read the scheduled queries\. Something went wrong"):
        deploy(project("every 2 hours"))


@pytest.mark.slow
def test_a_log_that_cannot_be_read_is_not_taken_for_no_runs(space, proxy):
    space.shard(2, 20)
    space.deploy(orders={})
    space.cli("run")
    proxy.on("bqtools_runs", refusal(403, "accessDenied"), times=None)
    shown = space.cli("status", "orders").stdout
    assert "Cannot read the run log" in shown
    assert "never" not in shown


def test_a_web_page_in_place_of_the_list_is_not_taken_for_none(project, proxy):
    proxy.on("GET", lambda call: Response("<html>Sign in</html>", content_type="text/html"), times=None)
    with pytest.raises(BqtoolsError, match=r"Cannot read the scheduled queries\. .*proxy"):
        deploy(project("every 2 hours"))
