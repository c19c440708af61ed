"""Scheduled queries, through the official client's REST transport. Only their part of the plan is applied."""

import secrets
import sys

import pytest

from bqtools import BqtoolsError
from bqtools.deploy.schedules import live_schedules, plan_schedules

ACCOUNT = "runner@acme-data.iam.gserviceaccount.com"
FLOWS = """
defaults: {{transform: a.sql}}
flows:
  a: {{source: r.a, destination: m.a, schedule: {schedule}}}
  b: {{source: m.a, destination: m.b}}
"""
HOURLY = FLOWS.format(schedule="every 1 hours")
OTHER = "flows: {z: {source: r.z, transform: a.sql, destination: m.z, schedule: every 2 hours}}"


@pytest.fixture
def cloud():
    return f"schedules-{secrets.token_hex(4)}"


@pytest.fixture
def project(load, emulator, cloud):
    def project(text, name="shop", **arguments):
        return load(text, head=f"project: {cloud}\nregions: [eu, us]\nname: {name}\n", **arguments)

    return project


def deploy(project, flows=None, **options):
    plan = plan_schedules(project, flows or project.flows, **options)
    plan.apply()
    return [change.action for change in plan.changes]


def stored(project):
    transfers = project.connection.transfers()
    listed = transfers.list_transfer_configs(parent=f"projects/{project.id}/locations/eu")
    return sorted((transfers.get_transfer_config(name=c.name) for c in listed), key=lambda c: c.display_name)


def test_a_schedule_is_created_updated_paused_and_removed(project, cloud, sent):
    first = project(HOURLY)
    assert deploy(first) == ["create"]
    [created] = stored(first)
    assert (created.display_name, created.schedule) == ("bqtools shop: a and 1 more", "every 1 hours")
    assert (created.destination_dataset_id, list(created.params), created.disabled) == ("", ["query"], False)
    assert created.schedule_options.start_time.minute in (7, 37)
    assert created.email_preferences.enable_failure_email

    sent.clear()
    assert deploy(first) == []
    assert {request.method for request in sent} == {"GET"}

    topic = f"projects/{cloud}/topics/runs"
    settings = f"{{when: 'every day 05:00', service_account: {ACCOUNT}, pubsub_topic: {topic}, failure_email: false}}"
    second = project(FLOWS.format(schedule=settings))
    assert "+schedule: every day 05:07" in plan_schedules(second, second.flows).changes[0].diff
    assert deploy(second, pause=True) == ["update"]
    [updated] = stored(second)
    assert (updated.name, updated.schedule, updated.disabled) == (created.name, "every day 05:07", True)
    assert (updated.owner_info.email, updated.notification_pubsub_topic) == (ACCOUNT, topic)
    assert not updated.email_preferences.enable_failure_email
    assert (deploy(second), deploy(second)) == (["update"], [])
    assert not stored(second)[0].disabled

    assert deploy(project(FLOWS.format(schedule="{when: every 1 hours, paused: true}"))) == ["create", "delete"]
    assert [(config.owner_info.email, config.disabled) for config in stored(first)] == [("", True)]

    assert deploy(project("flows: {}")) == ["delete"]
    assert stored(first) == []


def test_a_console_edit_is_undone_and_a_console_copy_is_left_alone(project):
    shop = project(HOURLY)
    deploy(shop)
    [config], transfers = stored(shop), shop.connection.transfers()
    parent = config.name.partition("/transferConfigs")[0]
    for name, query in [(f"{config.display_name} (copy)", config.params["query"]), (config.display_name, "SELECT 1")]:
        copy = {"display_name": name, "data_source_id": "scheduled_query", "params": {"query": query}}
        transfers.create_transfer_config(parent=parent, transfer_config=copy)
    edit = {"name": config.name, "schedule": "every 5 minutes"}
    transfers.update_transfer_config(transfer_config=edit, update_mask={"paths": ["schedule"]})
    assert deploy(shop) == ["update"]
    assert [live.config.schedule for live in live_schedules(shop)] == ["every 1 hours"]
    assert deploy(project("flows: {}")) == ["delete"]
    assert len(stored(shop)) == 2


def test_other_projects_and_targets_are_never_touched(project):
    targets = HOURLY + "targets: {prod: , dev: {dataset: dev}}"
    assert deploy(project(targets)) == ["create"]
    assert deploy(project(targets, target="dev")) == ["create"]
    assert deploy(project(OTHER, name="blog")) == ["create"]
    assert deploy(project(targets.replace("dev}", "dev, schedule: false}"), target="dev")) == ["delete"]
    with pytest.raises(BqtoolsError, match="another project already builds"):
        deploy(project(HOURLY, name="copycat"))
    assert [c.display_name for c in stored(project(HOURLY))] == ["bqtools blog: z", "bqtools shop prod: a and 1 more"]


def test_a_project_with_no_name_owns_what_its_file_made_or_its_tables_name(project, tmp_path):
    here = project(HOURLY, name="")
    assert deploy(here) == ["create"]
    other_checkout = project(HOURLY, name="")
    other_checkout.file = tmp_path / "elsewhere" / "bqtools.yaml"
    assert deploy(other_checkout) == []
    stranger = project(OTHER, name="")
    stranger.file = other_checkout.file
    assert deploy(stranger) == ["create"]
    assert "left alone" in plan_schedules(stranger, stranger.flows).notes[0]
    assert deploy(project("flows: {}", name="")) == ["delete"]
    assert [config.display_name for config in stored(here)] == ["bqtools: z"]


def test_part_of_a_chain_is_not_scheduled(project):
    shop = project(HOURLY)
    plan = plan_schedules(shop, shop.select(["a"]))
    assert (plan.changes, len(plan.notes)) == ([], 1)


def test_the_extra_is_needed_only_for_schedules(project, monkeypatch):
    monkeypatch.setitem(sys.modules, "google.cloud.bigquery_datatransfer", None)
    assert deploy(project(FLOWS.format(schedule="false"))) == []
    with pytest.raises(BqtoolsError, match=r"pip install '\.\[schedule\]'"):
        deploy(project(HOURLY))
