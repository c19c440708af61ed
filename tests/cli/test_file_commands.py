"""The commands together, as a user runs them."""

import json
import os
import re
import shutil
from datetime import UTC, date, datetime
from pathlib import Path

import duckdb
import pytest
from click.testing import CliRunner
from ruamel.yaml import YAML

from bqtools import Project
from bqtools.cli import main
from bqtools.files.source import Files
from bqtools.outputs.options import Output
from tests.support.actions import FILES_PROJECT

REPOSITORY = Path(__file__).parents[2]


@pytest.fixture
def project(bq, engine, tmp_path, monkeypatch):
    """Deploys one flow, and gives a call that runs a command on it."""
    monkeypatch.setenv("BIGQUERY_EMULATOR_HOST", engine.endpoint)
    (tmp_path / "in").mkdir()
    file = tmp_path / "bqtools.yaml"

    def command(*arguments, status=0):
        result = CliRunner().invoke(main, [*arguments, "--file", str(file)], catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    def deploy(**flow):
        flows = {"purchases": {"files": {"url": "in/"}, "destination": bq.id("purchases"), **flow}}
        file.write_text(json.dumps({"project": FILES_PROJECT, "regions": ["us"], "flows": flows}))
        command("deploy")
        return command

    return deploy


@pytest.mark.slow
def test_files_go_from_s3_to_a_table_and_an_api(bq, project, bucket, receiver):
    command = project(
        files={"url": f"s3://{bucket.name}/daily/", "endpoint": bucket.endpoint, "events_field": "events"},
        actions=[{"filter": {"how": {"expression": "events.name == 'purchase'"}}}],
        outputs=[{"url": receiver.url, "format": "json"}],
    )
    bucket.put("daily/2025-01-01.json", json.dumps({"events": [{"name": "view"}, {"name": "purchase"}]}, indent=2))
    bucket.put("daily/2025-01-02.json", '{"events": [')
    result = command("ingest", status=1)
    assert result.stdout == "purchases: landed 1 of 2 files, 2 events; 1 broken\n"
    assert f"s3://{bucket.name}/daily/2025-01-02.json: line 1, column 13" in result.stderr
    assert "2025-01-02.json" in command("status").stdout

    bucket.put("daily/2025-01-02.json", '{"events": [{"name": "purchase"}]}')
    command("run")
    assert "delivered 2 rows of 2025-01-01 to 2025-01-02" in command("deliver").stdout
    sent = [(row["file_date"], row["position"]) for request in receiver.requests for row in request.json]
    assert sent == [("2025-01-01", 2), ("2025-01-02", 1)]

    assert json.loads(command("ingest", "purchases", "--replay", "2025-01-02", "--json").stdout)[0]["landed"] == 1
    command("ingest", "--replay", "weekly/", status=2)
    command("run")
    assert json.loads(command("deliver", "--json").stdout)[0]["dates"] == ["2025-01-02"]


@pytest.mark.slow
def test_a_file_that_leaves_the_oldest_date_is_not_counted_twice(bq, project, tmp_path):
    command = project(actions=[])
    file = tmp_path / "in" / "latest.json"
    for day, content, expected in [(1, "{}", [1]), (3, "{}{}", [3, 3]), (4, "[]", [])]:
        file.write_text(content)
        os.utime(file, (datetime(2025, 1, day, tzinfo=UTC).timestamp(),) * 2)
        command("run")
        assert [row["file_date"].day for row in bq.query(f"SELECT file_date FROM `{bq.id('purchases')}`")] == expected


@pytest.mark.slow
def test_real_exports_give_the_right_purchases_and_revenue(bq, project, shared, tmp_path, request):
    """A shard is up to 100 MB as JSON Lines, so two of the three wait for --long."""
    sample = shared / "ga4" / "sample"
    shutil.copy(sample / "console_export_20201227.json", tmp_path / "in")
    shards = [(date(2020, 12, 30), 37, 1604), (date(2020, 12, 31), 25, 2595), (date(2021, 1, 1), 14, 975)]
    shards = shards if request.config.getoption("long") else shards[-1:]
    for day, _, _ in shards:
        with duckdb.connect() as writer:
            name = f"events_{day:%Y%m%d}"
            writer.execute(f"COPY (FROM '{sample / name}.parquet') TO '{tmp_path / 'in' / name}.jsonl' (FORMAT json)")
    command = project(
        actions=[
            {"filter": {"how": {"expression": "event_name == 'purchase'"}}},
            {"convert": {"fields": {"ecommerce.purchase_revenue": "num"}}},
        ]
    )
    command("run")
    shutil.rmtree(tmp_path / "in")
    totals = bq.query(f"""
        SELECT file_date, COUNT(*) AS purchases, SUM(ecommerce_purchase_revenue) AS revenue
        FROM `{bq.id("purchases")}` GROUP BY file_date ORDER BY file_date""")
    assert [tuple(row.values()) for row in totals] == [(date(2020, 12, 27), 1, 16), *shards]


@pytest.mark.parametrize(("page", "model"), [("files.md", Files), ("outputs.md", Output)])
def test_the_manual_has_a_valid_example_and_names_every_key(page, model):
    text = (REPOSITORY / "docs" / page).read_text()
    (flow,) = Project.from_dict(YAML(typ="safe").load(re.search(r"```yaml\n(.*?)```", text, re.DOTALL)[1])).flows
    assert flow.files or flow.outputs
    assert [key for key in model.model_fields if f"`{key}`" not in text] == []


def test_the_example_that_runs_on_an_interval_is_a_valid_project():
    assert Project.load(REPOSITORY / "deploy" / "ingest").flow("purchases").files.events_field == "events"
