"""The examples of docs/from-dbt.md make a project that deploys, runs and follows a late row."""

import pytest
from ruamel.yaml import YAML

from bqtools import Project
from bqtools.testing import run_tests
from tests.docs.pages import blocks, file_name, write_files

PAGE = "docs/from-dbt.md"


@pytest.mark.slow
def test_the_usual_shapes(engine, tmp_path, monkeypatch):
    monkeypatch.setenv("BIGQUERY_EMULATOR_HOST", engine.endpoint)
    monkeypatch.setattr(engine.meter, "prices_jobs", False)
    write_files(PAGE, tmp_path)
    view = tmp_path / "stg_orders.sql"
    view.write_text(view.read_text().replace("acme-data", "from-dbt"))
    examples = [YAML(typ="safe").load(block) for block in blocks(PAGE, "yaml") if not file_name(block)]
    flows = {name: flow for example in examples for name, flow in example["flows"].items()}
    project = Project.from_dict({"project": "from-dbt", "regions": ["eu"], "flows": flows}, tmp_path)
    client = engine.client("from-dbt")

    def query(sql):
        return [tuple(row) for row in client.query_and_wait(sql, location="EU")]

    def run():
        results = project.run()
        assert [result.errors for result in results if result.errors] == []
        return {result.flow: result.status for result in results}

    assert [(result.status, result.errors) for result in run_tests(project, live=False)] == [("passed", [])]
    query("""
        CREATE SCHEMA raw OPTIONS (location = 'EU');
        CREATE TABLE raw.orders (loaded_on DATE, order_id INT64, status STRING, country STRING, amount INT64)
        PARTITION BY loaded_on;
        INSERT raw.orders VALUES
          ('2026-01-01', 1, 'open', 'fi', 10), ('2026-01-01', 2, 'paid', 'fi', 5), ('2026-01-02', 1, 'paid', 'fi', 10)
    """)
    project.deploy()
    run()
    query("INSERT raw.orders VALUES ('2026-01-01', 3, 'paid', 'jp', 7)")

    assert run()["countries"] == "idle"
    by_day = "SELECT EXTRACT(DAY FROM day), * EXCEPT (day) FROM marts.{} ORDER BY 1, 2"
    assert query(by_day.format("daily_sales")) == [(1, "Asia", 7), (1, "Europe", 5), (2, "Europe", 10)]
    assert query(by_day.format("sales_to_date")) == [
        (1, "Asia", 7),
        (1, "Europe", 5),
        (2, "Asia", 7),
        (2, "Europe", 15),
    ]
    latest = query("SELECT order_id, status FROM marts.latest_orders ORDER BY 1")
    assert latest == [(1, "paid"), (2, "paid"), (3, "paid")]
    versions = "SELECT status, EXTRACT(DAY FROM valid_from), EXTRACT(DAY FROM valid_to) FROM marts.order_versions"
    assert query(f"{versions} WHERE order_id = 1 ORDER BY 2") == [("open", 1, 2), ("paid", 2, None)]
