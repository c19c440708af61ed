"""deploy/example, from its first deploy to the erasure that docs/operations.md describes."""

import shutil
from pathlib import Path

import pytest

from bqtools.deploy.schedules import live_schedules
from bqtools.project import Project
from tests.support.workspace import PROJECT

EXAMPLE = Path(__file__).parents[2] / "deploy" / "example"


@pytest.mark.slow
def test_the_example_runs_on_its_schedule_and_an_erased_person_stays_erased(space):
    shutil.copytree(EXAMPLE, space.folder, dirs_exist_ok=True)
    for file in (file for file in space.folder.rglob("*") if file.is_file()):
        file.write_text(file.read_text().replace("acme-data", PROJECT))
    space.query((space.folder / "sample_data.sql").read_text())
    assert "marts_dev.orders" in space.cli("render").stdout

    space.cli("deploy -t prod")
    [schedule] = live_schedules(Project.load(space.folder, target="prod"))
    space.query(schedule.config.params["query"])
    revenue = "SELECT orders, revenue, revenue_7_days FROM marts.revenue ORDER BY order_date"
    assert space.query(revenue) == [(2, 42, 42), (2, 12, 54)]

    space.at("10 08:30")
    space.query("""
        INSERT INTO raw.erased_customers VALUES (SHA256('c2'));
        DROP TABLE raw.orders_20260101
    """)
    space.cli("run orders -t prod --start-date 2026-01-01 --end-date 2026-01-02")
    space.query("DELETE FROM marts.orders WHERE customer_id = 'c2'")
    space.cli("run -t prod --mode full")
    assert space.query("SELECT customer_id FROM marts.orders ORDER BY 1") == [("c1",), ("c3",)]
    assert space.query(revenue) == [(1, 12, 12), (1, 7, 19)]
