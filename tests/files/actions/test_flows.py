"""Files through `ingest`, the actions and `run_flow`, by the commands that a user runs."""

import json
import re
import shutil
from datetime import UTC, date, datetime
from itertools import groupby
from operator import itemgetter
from pathlib import Path

import duckdb
import pytest
from click.testing import CliRunner
from ruamel.yaml import YAML

from bqtools.cli import main
from tests.support.actions import FILES_PROJECT, GA4_ACTIONS, column, ga4_event

load = YAML(typ="safe").load
MANUAL = (Path(__file__).parents[3] / "docs/actions.md").read_text("utf-8")
MANUAL_ACTIONS = load(re.search(r"```yaml\n(.*?)```", MANUAL, re.DOTALL)[1])["flows"]["purchases"]["actions"]


class Workspace:
    """A project whose flows each read the folder of their name."""

    def __init__(self, bq, folder, endpoint):
        self.bq, self.folder, self.endpoint = bq, folder, endpoint

    def define(self, name, actions, **files):
        (self.folder / name).mkdir(exist_ok=True)
        flow = {"files": {"url": f"{name}/", **files}, "actions": actions, "destination": self.bq.id(name)}
        config = {"project": FILES_PROJECT, "regions": ["us"], "flows": {name: flow}}
        config["variables"] = {"dataset": "ga4", "environment": "dev"}
        (self.folder / "bqtools.yaml").write_text(json.dumps(config))

    def write(self, path, *events):
        (self.folder / path).write_text(json.dumps({"property": "p", "events": events}, indent=2))

    def __call__(self, *arguments, exit_code=0):
        arguments = [*arguments, "--file", str(self.folder / "bqtools.yaml")]
        result = CliRunner().invoke(
            main, arguments, env={"BIGQUERY_EMULATOR_HOST": self.endpoint}, catch_exceptions=False
        )
        assert result.exit_code == exit_code, result.output
        return result

    def rows(self, name):
        return self.bq.query(f"SELECT * FROM `{self.bq.id(name)}` ORDER BY file_date, position")


@pytest.fixture(scope="module")
def bqtools(engine, module_bq, tmp_path_factory):
    return Workspace(module_bq, tmp_path_factory.mktemp("project"), engine.endpoint)


@pytest.mark.slow
def test_a_bad_date_waits_for_its_file_while_the_others_are_built(bqtools):
    bqtools.define("guarded", load(GA4_ACTIONS), events_field="events")
    bqtools.write("guarded/2025-01-01.json", ga4_event("page_view", user_pseudo_id=None), ga4_event("purchase"))
    anonymous = ga4_event("purchase", user_pseudo_id=None)
    bqtools.write("guarded/2025-01-02.json", ga4_event("purchase"), anonymous, anonymous)
    bqtools.write("guarded/2025-01-03.json", ga4_event("purchase"))
    bqtools("deploy")

    error = bqtools("run", exit_code=1).output
    assert "action 9 (assert): no user" in error
    assert re.search(r'"events": ?2,', error)
    assert "guarded/2025-01-02.json" in error
    assert column(bqtools.rows("guarded"), "file_date") == [date(2025, 1, 1), date(2025, 1, 3)]

    bqtools.write("guarded/2025-01-02.json", ga4_event("purchase"))
    bqtools("run")
    assert column(bqtools.rows("guarded"), "bqtools_problem") == [None] * 3


@pytest.mark.slow
def test_trace_shows_each_action_without_a_deploy_and_writes_nothing(bqtools):
    bqtools.define("traced", [])
    bqtools("deploy")
    assert "run `bqtools ingest`" in bqtools("trace", "traced", exit_code=1).output
    bqtools.write("traced/2025-01-01.json", ga4_event("old"))
    bqtools.write("traced/2025-01-02-a.json", *map(ga4_event, ["view", "buy", "buy"]), ga4_event("buy", n="x"))
    bqtools.write("traced/2025-01-02-b.json", ga4_event("buy", n="7"))
    bqtools("ingest")
    actions = """
    - expand-events: {array-field: events}
    - filter: {how: {expression: events.name == 'buy'}}
    - convert: {fields: {events.n: int}}
    - add: {output-fields: {dataset: "{{dataset}}"}}
    """
    bqtools.define("traced", load(actions))

    report = json.loads(bqtools("trace", "traced", "--json", "-n", "2", exit_code=1).stdout)
    counts = [(step["events_in"], step["events_out"], len(step["failures"])) for step in report["steps"]]
    assert counts == [(2, 2, 0), (2, 5, 0), (5, 4, 0), (4, 3, 1), (3, 3, 0)]
    (failure,) = report["steps"][3]["failures"]
    assert (failure["events"], failure["sample_value"]) == (1, "x")
    assert failure["sample_file"].endswith("traced/2025-01-02-a.json")
    assert [event["events"]["name"] for event in report["steps"][1]["samples"]] == ["view", "buy"]
    assert [(row["events_position"], row["dataset"]) for row in report["rows"]] == [(2, "ga4"), (3, "ga4")]

    prefix = failure["sample_file"].replace("a.json", "b")
    text = bqtools("trace", "traced", "--start-date", "2025-01-01", "--prefix", prefix).stdout
    assert 'action 3 (convert): 1 in, 1 out\n  {"events.n": 7}\n' in text
    assert "result: 1 row\n" in text
    assert bqtools.rows("traced") == []


@pytest.mark.slow
def test_the_specification_works_once_its_time_unit_is_corrected(bqtools, shared):
    text = (shared / "specs/file-pipeline.txt").read_text("utf-8")
    blocks = re.search(r"^(actions:\n.*?)\n\n.*?^(- assert:.*?)\n\n", text, re.DOTALL | re.MULTILINE)

    def actions(unit):
        return load(blocks[1].replace("epoch_msecs", unit))["actions"] + load(blocks[2])

    bqtools.define("specified", actions("epoch_usecs"))
    bqtools.write("specified/2025-01-01.json", ga4_event("page_view"), ga4_event("purchase", geo={"city": "Oulu"}))
    bqtools("deploy")
    bqtools("run")
    (row,) = bqtools.rows("specified")
    assert (row["events_name"], row["events_event_timestamp"]) == ("purchase", 1735732800123456)
    assert row["timestamp"] == datetime(2025, 1, 1, 12, 0, 0, 123456, tzinfo=UTC)
    assert (row["param_key"], row["param_value"]) == (["page", "session", "value"], ["/pay", "7", "9.5"])
    assert (row["dataset"], row["environment"]) == ("ga4", "dev")
    assert row["ga4_source_file"].endswith("specified/2025-01-01.json")
    assert (row["events"]["event_params.session"], row["events"]["geo.city"]) == (7, "Oulu")
    assert row["data"] == {"property": "p", "events": ga4_event("purchase", geo={"city": "Oulu"})}

    bqtools.define("specified", actions("epoch_msecs"))
    report = bqtools("trace", "specified", exit_code=1).stdout
    assert "absurd year as epoch_msecs: set input-formats to epoch_usecs" in report


@pytest.mark.slow
def test_real_exports_give_the_right_purchases_and_revenue_with_the_example_in_the_manual(bqtools, shared, request):
    shards = {date(2020, 12, 30): (37, 1604), date(2020, 12, 31): (25, 2595), date(2021, 1, 1): (14, 975)}
    # The three shards are 240 MB of JSON.
    shards = shards if request.config.getoption("long") else dict([shards.popitem()])
    bqtools.define("purchases", MANUAL_ACTIONS)
    sample, exports = shared / "ga4/sample", bqtools.folder / "purchases"
    shutil.copy(sample / "console_export_20201227.json", exports)
    for name in (f"events_{day:%Y%m%d}" for day in shards):
        paths = [f"{sample / name}.parquet", f"{exports / name}.jsonl"]
        duckdb.connect().execute("COPY (FROM read_parquet($1)) TO $2 (FORMAT json)", paths)
    bqtools("deploy")
    bqtools("run")

    rows = bqtools.rows("purchases")
    revenues = {day: column(group, "revenue") for day, group in groupby(rows, key=itemgetter("file_date"))}
    totals = {day: (len(values), sum(filter(None, values))) for day, values in revenues.items()}
    assert totals == {date(2020, 12, 27): (1, 16), **shards}
    for row in rows:
        assert row["event_timestamp"].date() == row["file_date"]
        assert row["event_params_ga_session_id"] == row["event_params"]["ga_session_id"]
        assert row["item_ids"] == column(row["data"]["items"], "item_id")
