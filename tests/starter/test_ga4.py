"""`bqtools init --ga4`."""

import pytest
from click.testing import CliRunner

from bqtools import Project
from bqtools.cli import main
from bqtools.errors import ConfigError
from bqtools.starter.ga4 import Export, add_ga4_flows

EXPORT = Export("acme-data", "analytics_12", "europe-west1", frozenset({"daily"}))
EXISTING = """\
# Our flows.
project: "acme-marts"  # Pays.
regions: [us]
flows:
  # Ask Finance first.
  ga4_items:
    source: raw.orders_
    transform: marts.orders_transform
    destination: marts.orders
    tags:
      - money
"""


@pytest.fixture
def init(engine, monkeypatch, tmp_path):
    monkeypatch.setenv("BIGQUERY_EMULATOR_HOST", engine.endpoint)
    return lambda *arguments, **more: CliRunner().invoke(main, ["init", str(tmp_path), "--ga4", *arguments], **more)


def create(bq, *names):
    for name in names:
        bq.query(f"CREATE TABLE `{bq.id(name)}` (event_name STRING)")


@pytest.mark.slow
def test_its_example_test_passes(bq, init, tmp_path):
    create(bq, "events_20260101")
    init(bq.dataset, "--time-zone", "America/Los_Angeles")
    result = CliRunner().invoke(main, ["test", "-f", str(tmp_path)])
    assert (result.exit_code, result.stdout.splitlines()[-1]) == (0, "1 passed."), result.output


def test_it_finds_the_export_and_asks_for_the_time_zone(bq, init, tmp_path):
    create(bq, "events_fresh_20260101", "events_20260101_backup")
    result = init(bq.dataset, input="Asia/Tokyo\n")
    assert result.exit_code == 0, result.output
    project = Project.load(tmp_path)
    assert (project.id, project.regions) == (bq.project, ("us",))
    assert [flow.name for flow in project.flows if not flow.parent] == [
        "ga4_events",
        "ga4_sessions",
        "ga4_transactions",
        "ga4_items",
    ]
    assert len({flow.schedule.when for flow in project.flows}) == 1
    carried = project.flow("ga4_events").execution_options
    assert (carried["time_zone"], carried["export_types"]) == ("Asia/Tokyo", ["daily", "fresh", "intraday"])


def test_what_is_no_export_is_refused(bq, init, tmp_path):
    for dataset, message in [(bq.dataset, "holds no events_YYYYMMDD"), (f"{bq.project}.none", "no dataset")]:
        result = init(dataset, "--time-zone", "UTC")
        assert (result.exit_code, message in result.output) == (2, True), result.output
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("saved", [EXISTING.encode(), EXISTING.replace("\n", "\r\n").encode("utf-8-sig")])
def test_it_adds_to_a_project_and_keeps_what_is_there(tmp_path, saved):
    path = tmp_path / "bqtools.yaml"
    path.write_bytes(saved)
    assert add_ga4_flows(path, EXPORT, "UTC")[0] == "ga4_events_12"
    assert path.read_text().startswith(EXISTING.replace("[us]", "[us, europe-west1]"))
    flow = Project.load(path).flow("ga4_items_12")
    assert (flow.region, str(flow.destination)) == ("europe-west1", "acme-marts.ga4_12.items")


def test_a_refusal_leaves_the_file_alone(tmp_path):
    path = tmp_path / "bqtools.yaml"
    add_ga4_flows(path, EXPORT, "UTC")
    before = path.read_text()
    for zone, message in [("Mars/Base", "not a time zone"), ("UTC", "ga4_events reads this export already")]:
        with pytest.raises(ConfigError, match=message):
            add_ga4_flows(path, EXPORT, zone)
    assert path.read_text() == before
