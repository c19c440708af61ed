"""`--defer`, and the dates that are counted from today, through deploys and runs."""

import json

import pytest

from bqtools import Project

pytestmark = pytest.mark.slow

TENFOLD = "SELECT day, n * 10 AS n FROM {{ source }} WHERE {{ bqtools.in_range('day') }}"


@pytest.fixture
def targets(space):
    """Write the project with the targets dev and prod."""

    def write(dev, **flows):
        space.write({"tenfold": TENFOLD}, **flows)
        file = space.folder / "bqtools.yaml"
        keys = {"targets": {"dev": {"dataset_suffix": "_dev", **dev}, "prod": {}}}
        file.write_text(json.dumps({**json.loads(file.read_text()), **keys}))

    yield write
    space.client.delete_dataset(f"{space.dataset}_dev", delete_contents=True, not_found_ok=True)


def dev_rows(space, table):
    return space.query(f"SELECT EXTRACT(DAY FROM day), n FROM `~_dev.{table}` ORDER BY 1, 2")


def test_a_deferred_flow_reads_the_other_target_until_it_is_deployed_without(space, targets):
    def prod():
        tables = space.query("SELECT table_id, last_modified_time FROM `~.__TABLES__` ORDER BY 1")
        return tables, [(each.routine_id, each.modified) for each in space.client.list_routines(space.dataset)]

    space.shard(1, 1)
    targets({}, orders={}, report={"source": "orders", "transform": "tenfold.sql"})
    space.cli("deploy -t prod")
    space.cli("run orders -t prod")
    space.at("10 09:00")
    space.shard(1, 2)
    before = prod()

    assert "deploy orders too" in " ".join(space.cli("plan report", exit_code=1).output.split())
    space.cli("deploy report --defer prod")
    # Without the flag too, a run watches the table that the deployed transform reads.
    space.cli("run report")
    assert dev_rows(space, "report") == [(1, 10)]
    assert space.json("run report --defer prod")[0]["status"] == "idle"
    space.cli("status report --check")
    space.cli("verify report")
    deferring = Project.load(space.folder, defer="prod")
    assert deferring.plan(deferring.select(["report"])).changes == []
    assert prod() == before

    space.at("10 10:00")
    assert "--mode full" in space.cli("deploy").output
    assert "Deploy it with --defer prod first" in space.cli("run report --defer prod", exit_code=2).output
    space.cli("run --mode full")
    assert dev_rows(space, "report") == [(1, 20)]
    assert prod() == before


def test_the_status_of_a_flow_goes_by_the_deferral_of_those_upstream(space, targets):
    space.shard(1, 1)
    tenfold = {"transform": "tenfold.sql"}
    targets({}, orders={}, report={"source": "orders", **tenfold}, last={"source": "report", **tenfold})
    space.cli("deploy orders -t prod")
    space.cli("run orders -t prod")
    space.cli("deploy report+ --defer prod")
    space.cli("run report+")
    space.cli("status last --check")


def test_each_run_counts_dates_from_its_own_day_in_the_flows_time_zone(space, targets):
    for day in range(5, 13):
        space.shard(day, day)
    targets({"earliest_date": "-2d"}, orders={"execution_options": {"time_zone": "Pacific/Auckland"}})
    space.cli("deploy")

    def planned(line=""):
        return [int(day[-2:]) for day in space.json(f"run --dry-run {line}")[0]["dates"]]

    assert planned() == [8, 9, 10, 11, 12]
    space.at("10 12:00")  # The 11th has begun in Auckland.
    assert planned() == [9, 10, 11, 12]
    assert planned("--start-date -1d --end-date today") == [10, 11]
    assert planned("-o latest_date=Yesterday") == [9, 10]
    assert space.project.plan().changes == []
    bare = space.project.flow("orders").call(dry_run=True, earliest_date="+1d")
    assert [day.day for day in next(iter(space.client.query_and_wait(bare, location="EU")))["dates"]] == [12]
