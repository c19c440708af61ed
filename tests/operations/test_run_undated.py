"""Tables and views through the commands."""

import json

import pytest

pytestmark = pytest.mark.slow

SQL = {
    "total": "SELECT SUM(n) AS n FROM `~.orders`",
    "recent": "SELECT SUM(n) AS n FROM `~.raw_*` WHERE _TABLE_SUFFIX >= FORMAT_DATE('%Y%m%d', CURRENT_DATE() - 2)",
    "lifetime": "SELECT SUM(n) AS n FROM `~.raw_*`",
    "plain": "SELECT n FROM `~.orders`",
}


def undated(kind, sql, **keys):
    return {"kind": kind, "source": None, "transform": f"{sql}.sql", **keys}


def test_a_mixed_selection_runs_each_kind_in_its_own_way(space):
    space.at("05 12:00")
    for day in (1, 2, 4):
        space.shard(day, day)
    checked = undated("view", "plain", assertions=[{"not_null": ["n"]}])
    space.deploy(SQL, orders={}, total=undated("table", "total"), plain=undated("view", "plain"), checked=checked)

    first = {result["flow"]: (result["status"], result["reason"]) for result in space.json("run")}
    assert first == {"orders": ("ok", None), "total": ("ok", "new"), "checked": ("ok", "new")}
    assert space.query("SELECT n FROM `~.total`") == [(7,)]

    space.shard(4, 40)
    ranged = space.cli("run orders total --start-date -1d").stdout
    assert "orders: built 1 date" in ranged
    assert "total: refreshed (changed), 1 row written" in ranged
    assert space.query("SELECT n FROM `~.total`") == [(43,)]

    assert "total: would not be refreshed" in space.cli("run total --dry-run").stdout
    assert "total: would be refreshed (full), reading about" in space.cli("run total --dry-run --mode full").stdout
    assert "start_date is for dated flows" in space.cli("run total --start-date -1d", exit_code=2).stderr
    assert "Nothing to run" in space.cli("run plain").stderr
    assert "total: skipped" in space.cli("verify total").stdout
    assert "is a table" in space.cli("ingest total", exit_code=2).stderr
    with pytest.raises(Exception, match="has no dates to adopt"):
        space.project.prepare_adoption(space.project.flow("total"), f"{space.dataset}.orders")


def test_retention_holds_a_lifetime_table_but_not_one_of_recent_days(space):
    space.at("05 12:00")
    for day in (1, 2, 4):
        space.shard(day, day)
    space.deploy(SQL, lifetime=undated("table", "lifetime"), recent=undated("table", "recent"))
    space.cli("run")
    space.query("DROP TABLE `~.raw_20260101`")
    space.shard(5, 5)

    output = space.cli("run")
    assert "lifetime: not refreshed" in output.stdout
    assert "to refresh it: bqtools run lifetime --rebuild" in output.stderr
    assert space.query("SELECT l.n, r.n FROM `~.lifetime` AS l, `~.recent` AS r") == [(7, 9)]
    space.cli("status lifetime --check", exit_code=1)

    space.cli("run lifetime --rebuild")
    assert space.query("SELECT n FROM `~.lifetime`") == [(11,)]


def test_outputs_get_a_table_whole_and_only_when_its_rows_changed(space, receiver, tmp_path):
    def exported():
        folder = space.engine.storage_path(f"gs://lake/{space.name}")
        return sorted(int(json.loads(file.read_text())["n"]) for file in folder.glob("run=*/part-*"))

    space.shard(1, 1)
    outputs = [{"url": "out/"}, {"url": receiver.url}, {"url": f"gs://lake/{space.name}", "method": "export"}]
    space.deploy(SQL, lifetime=undated("table", "lifetime", outputs=outputs))
    space.cli("run")
    assert space.cli("deliver").stdout.count("delivered 1 row of the whole table") == 2

    space.shard(2, 0)
    assert [result["reason"] for result in space.json("run")] == ["changed"]
    assert space.cli("deliver").stdout.count("up to date") == 2

    space.shard(3, 3)
    space.cli("run")
    assert [result["whole_table"] for result in space.json("deliver")] == [True, True]
    assert (tmp_path / "out" / f"{space.name}.lifetime.jsonl").read_text() == '{"n":4}\n'
    assert [request.headers.get("Bqtools-Date") for request in receiver.requests] == [None, None]
    assert exported() == [1, 4]
