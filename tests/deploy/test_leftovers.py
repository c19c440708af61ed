"""What removed flows leave behind, and `deploy --prune`."""

import json
import re

import pytest

from bqtools import Project

pytestmark = pytest.mark.slow
COPY = "SELECT day, n FROM {{ source }} WHERE day BETWEEN start_date AND end_date"


def contents(space, dataset=None):
    dataset = dataset or space.dataset
    routines = [each.routine_id for each in space.client.list_routines(dataset)]
    return {*routines, *(each.table_id for each in space.client.list_tables(dataset))}


def leftovers(plan):
    return [re.sub(r"^.*?\.d[0-9a-f]{12}", "", each.destination) for each in plan.leftovers]


def test_pruning_removes_only_the_routines_and_state_of_removed_flows(space):
    for day in (1, 2):
        space.shard(day, day)
    sql = {"check": "SELECT * FROM {{ destination }} WHERE n < 0", "seen": "SELECT 1 AS n"}
    kept = {"kept": {}, "other": {}, "shared": {"transform": "~.used_transform"}}
    removed = {
        "orders": {"assertions": ["check.sql"]},
        "seen": {"kind": "view", "source": None, "transform": "seen.sql"},
    }
    space.deploy(sql, used={}, moved={"destination": "~_old.moved"}, old_name={"destination": "~.renamed"}, **removed)
    space.cli("run orders")
    kept |= {"moved": {}, "new_name": {"destination": "~.renamed"}}
    space.deploy(sql, **kept)
    stranger = {"project": "operations-project", "regions": ["eu"], "name": "stranger"}
    theirs = {"source": f"{space.dataset}.raw_", "transform": "copy.sql", "destination": f"{space.dataset}.theirs"}
    Project.from_dict({**stranger, "flows": {"theirs": theirs}}, space.folder).deploy()
    before = contents(space)

    assert leftovers(space.project.plan()) == [".orders", ".seen", ".used", "_old.moved"]
    assert "removes its 4 routines and its state. The table stays." in space.cli("plan").stdout
    assert "shared uses one of its routines" in space.cli("deploy kept --prune").stdout
    assert before - contents(space) == {
        *(f"{name}_transform{end}" for name in removed for end in ("", "_options")),
        *(f"bqtools_{name}_owner" for name in removed),
        "orders_assert_check",
        "bqtools_state_orders",
    }
    assert contents(space, f"{space.dataset}_old") == {"moved"}
    assert leftovers(space.project.plan()) == [".used"]

    space.query("DROP TABLE `~.raw_20260101`")
    space.deploy(sql, **kept, **removed)
    space.cli("run orders --mode full")
    assert space.rows() == [(1, 1), (2, 2)]


def test_the_state_stays_where_only_it_knows_that_the_source_has_part_of_a_date(space):
    space.query("""CREATE TABLE `~.src` PARTITION BY day AS
        SELECT DATE(2026, 1, d) AS day, n FROM UNNEST([1, 2]) AS d, UNNEST([1, 2, 3, 4]) AS n""")
    orders = {"source": "~.src", "transform": "dated.sql"}
    space.deploy({"dated": COPY}, orders=orders)
    space.cli("run")
    space.at("10 09:00")
    space.query("DELETE `~.src` WHERE day = '2026-01-01' AND n = 1")
    space.cli("run")
    space.write()
    assert "the source has only part of 1 date" in space.cli("deploy --prune").stdout
    assert contents(space) == {"src", "orders", "bqtools_state_orders", "bqtools_runs"}

    space.deploy({"dated": COPY}, orders=orders)
    space.cli("run --mode full")
    assert len(space.rows()) == 8


def test_another_target_and_a_flow_that_is_still_scheduled_are_left_alone(space):
    def write(**flows):
        space.write(**flows)
        file = space.folder / "bqtools.yaml"
        beside = {name: {"destination": f"{space.dataset}.{name}_dev"} for name in flows}
        targets = {"prod": {}, "dev": {"flows": beside, "schedule": False}}
        file.write_text(json.dumps({**json.loads(file.read_text()), "targets": targets}))

    space.shard(1, 1)
    write(kept={}, other={}, gone={"schedule": "every 1 hours"})
    space.cli("deploy")
    space.cli("deploy kept --target dev")
    write(kept={}, other={})
    assert space.json("plan --target dev")["leftovers"] == []
    assert "a scheduled query still runs it" in space.cli("deploy kept --prune").stdout
    assert "gone_transform" in contents(space)

    space.cli("deploy --prune")
    assert {name for name in contents(space) if name.endswith("_transform")} == {
        f"{name}_transform" for name in ("kept", "kept_dev", "other")
    }
