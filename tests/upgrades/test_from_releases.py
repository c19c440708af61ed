"""Upgrade what an earlier release deployed and stored, while its schedules keep firing."""

from datetime import UTC, datetime, timedelta

import pytest

from tests.support.flows import observing
from tests.upgrades.installation import FAILING, HELD, Installation
from tests.upgrades.releases import RELEASES, Release
from tests.upgrades.support import deploy_one_change, once

pytestmark = pytest.mark.slow
START = datetime(2024, 6, 1, tzinfo=UTC)


@pytest.fixture(scope="module", params=RELEASES)
def release(request, tmp_path_factory):
    return Release(request.param, tmp_path_factory.mktemp("release"))


@pytest.fixture
def site(release, emulator, tmp_path, monkeypatch):
    monkeypatch.setattr(emulator.meter, "prices_jobs", False)
    monkeypatch.setattr(emulator, "observers", [emulator.meter])  # No type check: most of the SQL is the release's.
    emulator.set_clock(START)
    yield Installation(release, emulator, tmp_path)
    emulator.set_clock(None)


@pytest.fixture
def before(site):
    """What the release left, which is checked to hold everything that the upgrade should be tried on."""
    contents, calendars = site.contents(), site.calendars(site.old("status", "--json"))
    assert all(contents["rows"].values())
    assert len(contents["sent"]) == 6
    assert calendars["pages"][str(HELD)] == "held"
    assert calendars["checked"][str(FAILING)] == "failing"
    assert "adopted" in calendars["adopted"].values()
    return contents, calendars


def assert_nothing_changed(site, cli, before):
    contents, calendars = before
    site.fire_schedules()
    results = site.project.run()
    assert [result.flow for result in results if result.errors] == ["checked"]
    assert [result.flow for result in results if result.dates] == []
    assert "up to date" in cli("deliver", "--file", site.folder).stdout
    assert site.contents() == contents
    assert site.rows("marts.growing") == site.rows("marts.growing_too") == site.rows("raw.ticks")
    assert site.calendars(cli("status", "--file", site.folder, "--json").stdout) == calendars


def test_the_deploy_dies_after_every_step_and_the_schedules_fire_each_time(site, cli, before, pytestconfig):
    changes = []
    while change := deploy_one_change(site.project, creations=1 if pytestconfig.getoption("long") else 40):
        changes.append(change.name)
        if change.action != "create":  # Runs write after each step that they could notice.
            site.tick()
        site.fire_schedules()
        assert site.rows("marts.growing") == site.rows("raw.ticks"), change
        assert site.contents() == before[0], change
    assert f"{site.id}.eu.run_flow" in changes
    assert len(set(changes)) == len(changes)
    site.project.run(site.project.select(["growing_too"]))
    assert_nothing_changed(site, cli, before)


def test_runs_in_flight_finish_and_the_old_routines_go_a_day_later(site, cli, before):
    """One run has only begun when the library is switched, and another is in the middle of its transaction."""
    site.tick()

    def run(flow):
        [row] = site.client.query_and_wait(site.project.flow(flow).call())
        assert row["status"] == "ok"

    def run_the_other():
        with observing(site.engine, once(lambda statement: statement.procedure, site.project.deploy)):
            run("growing_too")

    insert = f"INSERT INTO `{site.id}.marts.growing`"
    with observing(site.engine, once(lambda statement: statement.text.startswith(insert), run_the_other)):
        run("growing")
    assert site.project.plan().changes == []
    assert_nothing_changed(site, cli, before)
    assert "upgrade bqtools" in site.old("deploy", status=1)

    site.engine.set_clock(START + timedelta(hours=26))
    removed = site.project.deploy().changes
    assert {change.action for change in removed} == {"delete"}
    assert_nothing_changed(site, cli, before)

    # The transforms that the release deployed still work, and a changed date is still noticed and sent.
    site.client.query_and_wait("INSERT raw.visits_20240103 VALUES ('https://a.fi/late')")
    (site.folder / "inbox" / "2024-01-03.json").write_text('{"events": [{"amount": "4"}]}')
    built = {result.flow: list(map(str, result.dates)) for result in site.project.run() if result.dates}
    assert built == {flow: ["2024-01-03"] for flow in ("pages", "page_counts", "landed")}
    assert "delivered 1 row of 2024-01-03" in cli("deliver", "--file", site.folder).stdout
    sessions = f"SELECT channel_group FROM `{site.id}.marts.sessions_transform`('2024-01-01', '2024-01-01')"
    assert [row[0] for row in site.client.query_and_wait(sessions)] == ["Organic Social"]
