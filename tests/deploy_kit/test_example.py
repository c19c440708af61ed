"""deploy/example, from its first deploy through ordinary changes to the erasure that docs/operations.md describes."""

import shutil
from collections import Counter
from pathlib import Path

import pytest

from bqtools.deploy.schedules import live_schedules
from bqtools.project import Project
from tests.support.workspace import PROJECT

pytestmark = pytest.mark.slow

EXAMPLE = Path(__file__).parents[2] / "deploy" / "example"
REVENUE = "SELECT orders, revenue, revenue_7_days FROM marts.revenue ORDER BY order_date"
AFTER_ORDERS = {"orders", "revenue", "monthly_revenue", "running_revenue", "customer_lifetime"}


def drop(space, *datasets):
    for dataset in datasets:
        space.client.delete_dataset(f"{PROJECT}.{dataset}", delete_contents=True, not_found_ok=True)


@pytest.fixture
def shop(space):
    shutil.copytree(EXAMPLE, space.folder, dirs_exist_ok=True)
    for file in (file for file in space.folder.rglob("*") if file.is_file()):
        file.write_text(file.read_text().replace("acme-data", PROJECT))
    space.query((space.folder / "sample_data.sql").read_text())
    space.cli("deploy -t prod")
    for schedule in live_schedules(Project.load(space.folder, target="prod")):
        space.query(schedule.config.params["query"])
    assert space.query(REVENUE) == [(2, 42, 42), (2, 12, 54)]
    yield space
    drop(space, "raw", "staging", "marts", "staging_dev", "marts_dev")


def contents(shop, target):
    flows = Project.load(shop.folder, target=target).flows
    return {flow.name: Counter(shop.query(f"SELECT * FROM `{flow.destination}`")) for flow in flows}


def rebuilt(shop):
    """Runs prod, checks it against dev built from nothing, and gives the dates of each flow that did any work."""
    results = shop.json("run -t prod")
    drop(shop, "staging_dev", "marts_dev")
    shop.cli("deploy -t dev")
    shop.cli("run -t dev")
    assert contents(shop, "prod") == contents(shop, "dev")
    return {result["flow"]: result["dates"] for result in results if result["status"] != "idle"}


def test_after_each_change_all_equals_a_build_from_nothing_and_the_rest_is_idle(shop):
    shop.query("INSERT raw.orders_20260101 VALUES (5, 'c3', 'tea', 4, TIMESTAMP '2026-01-01 23:00:00')")
    late_row = rebuilt(shop)
    assert (late_row.keys(), late_row["orders"]) == (AFTER_ORDERS, ["2026-01-01"])
    assert shop.query("SELECT revenue_to_date FROM marts.running_revenue ORDER BY day") == [(62,), (74,)]

    shop.query("UPDATE raw.products SET price_cents = 800 WHERE id = 'jam'")
    new_price = rebuilt(shop)
    assert (new_price.keys(), new_price["orders"]) == (AFTER_ORDERS | {"products"}, ["2026-01-02"])
    assert shop.query("SELECT customers, revenue FROM marts.monthly_revenue") == [(3, 75)]

    for view, old, new in (("customers", "UPPER", "LOWER"), ("refunds", "/ 100", "/ -100")):
        file = shop.folder / "staging" / f"{view}.sql"
        file.write_text(file.read_text().replace(old, new))
    shop.cli("deploy -t prod")
    assert rebuilt(shop).keys() == {"customers", "refunds"}
    assert shop.query("SELECT country FROM marts.top_customers WHERE customer_id = 'c1'") == [("se",)]
    shop.cli("status --check -t prod")


def test_an_erased_person_stays_erased(shop):
    shop.at("10 08:30")
    shop.query("""
        INSERT INTO raw.erased_customers VALUES (SHA256('c2'));
        DROP TABLE raw.orders_20260101
    """)
    shop.cli("run orders -t prod --start-date 2026-01-01 --end-date 2026-01-02")
    shop.query("DELETE FROM marts.orders WHERE customer_id = 'c2'")
    shop.cli("run -t prod --mode full")
    shop.cli("run customer_lifetime -t prod --rebuild")
    for table in ("orders", "customers", "customer_lifetime"):
        assert shop.query(f"SELECT customer_id FROM marts.{table} ORDER BY 1") == [("c1",), ("c3",)]
    assert shop.query(REVENUE) == [(1, 12, 12), (1, 7, 19)]
