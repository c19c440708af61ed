"""What an older format built may hold values as of its day, so no edit or lookup rebuilds it unasked."""

import secrets

import pytest

from bqtools import Project
from tests.support.flows import found, reasons
from tests.support.lookups import NAMES, NamingFlow
from tests.support.sandbox import Sandbox
from tests.upgrades.releases import RELEASES, UNRELEASED, Release


@pytest.mark.slow
@pytest.mark.parametrize("version", RELEASES | UNRELEASED)
def test_an_upgrade_rebuilds_nothing_and_later_changes_only_mark_its_dates(version, emulator, tmp_path, monkeypatch):
    monkeypatch.setattr(emulator, "observers", [emulator.meter])  # No type check: half of the SQL is the release's.
    project = f"older-{secrets.token_hex(4)}"
    Release(version, tmp_path)("deploy", "--project", project, "--region", "us")
    flow = NamingFlow(Sandbox(emulator.client(project), lambda: f"{project}.us"))
    flow.run()
    flow.load(NAMES | {1: "eins"})
    Project.from_dict({"project": project, "regions": ["us"]}).deploy()

    flow.carry({"lookups": [{"table": flow.lookup, "key": "n"}], "lookback_days": 1})
    result = flow.run()
    assert (reasons(result), found(result)) == ({}, {})
    assert reasons(flow.put({4: [3]}).run()) == {4: "new"}
    result = flow.load(NAMES | {1: "eins", 3: "drei"}).run()
    assert (reasons(result), found(result)) == ({4: "lookup"}, {"outdated": [2]})
    assert reasons(flow.run(decision="rebuild")) == {2: "lookup"}
    assert flow.names() == NAMES | {3: "drei"}


@pytest.mark.slow
@pytest.mark.parametrize("version", RELEASES)
def test_nor_does_a_source_that_is_watched_from_now_on_and_was_written_since(version, emulator, tmp_path, monkeypatch):
    monkeypatch.setattr(emulator, "observers", [emulator.meter])
    project = f"older-{secrets.token_hex(4)}"
    Release(version, tmp_path)("deploy", "--project", project, "--region", "us")
    flow = NamingFlow(Sandbox(emulator.client(project), lambda: f"{project}.us"))
    flow.run()
    flow.load({1: "one"})
    rates = flow.bq.id("rates")
    flow.bq.query(f"CREATE TABLE `{rates}` PARTITION BY day AS SELECT DISTINCT day FROM `{flow.source}`")
    Project.from_dict({"project": project, "regions": ["us"]}).deploy()

    flow.carry({"lookups": [flow.lookup], "additional_sources": [rates]})
    result = flow.run()
    assert (reasons(result), found(result)) == ({}, {"outdated": [1, 2, 3]})
    assert flow.names() == NAMES
