"""What a deploy writes of the inputs that it finds, and what follows from them."""

import json
from unittest.mock import ANY

import pytest

from bqtools import BqtoolsError, Project
from bqtools.deploy.schedules import live_schedules
from tests.support.workspace import PROJECT, SELECT

pytestmark = pytest.mark.slow

IN = "BETWEEN start_date AND end_date"
FUNCTION = """CREATE OR REPLACE TABLE FUNCTION `~.mine`(a DATE, b DATE) AS (
  SELECT day, n, label FROM `~.orders` LEFT JOIN `~.labels` USING (n) WHERE day BETWEEN a AND b
)"""
BY_ID = {"source": "~.raw_", "transform": "~.mine"}
TOTAL = f"SELECT * FROM (SELECT day, SUM(n) OVER (ORDER BY day) AS n FROM `~.orders`) WHERE day {IN}"


@pytest.fixture
def shop(space):
    space.shard(1, 1)
    space.shard(2, 2)
    space.query("CREATE TABLE `~.labels` AS SELECT n, 'old' AS label, 0 AS other FROM UNNEST([1, 2]) AS n")
    return space


def carried(space, function):
    [(text,)] = space.query(f"SELECT TO_JSON_STRING(`~.{function}`())")
    return json.loads(text.replace(space.dataset, "~"))["execution_options"]


def routines(space):
    return {routine.routine_id for routine in space.client.list_routines(space.dataset)}


def test_a_chain_that_does_not_exist_yet_is_found_as_it_is_later(shop):
    sql = {
        "names": f"SELECT day, n, 'x' AS name, 1 AS unread FROM {{{{ ref('orders') }}}} WHERE day {IN}",
        "t": f"""SELECT o.day, n, name FROM {{{{ source }}}} o LEFT JOIN {{{{ ref('names') }}}} USING (n)
          WHERE o.day {IN} AND EXISTS (SELECT 1 FROM {{{{ ref('other') }}}} p WHERE p.day = o.day - 2)""",
    }
    flows = {"names": {"transform": "names.sql"}, "built": {"source": "~.orders", "transform": "t.sql"}}
    shop.write(sql, orders={}, other={}, **flows)
    shown = shop.cli("plan").stdout.replace(shop.dataset, "~")
    assert "built: reads ~.orders, ~.other by date, with no window; ~.other with 2 days back.\n" in shown
    assert "  Lookups: ~.names (by n).\n" in shown
    assert "built: reads" in shop.cli("deploy").stdout
    assert carried(shop, "built_transform_options") == {
        "additional_sources": ["~.other"],
        "wider_windows": [{"table": "~.other", "lookback_days": 2, "lookahead_days": 0}],
        "lookups": [{"table": "~.names", "key": ["n"], "columns": ["n", "name"], "fills": ["name"]}],
    }
    assert shop.cli("deploy").stdout == "No changes: everything is up to date.\n"
    assert shop.json("plan")["inputs"][-1]["wider_windows"][0]["lookback_days"] == 2


def test_what_is_declared_wins_and_is_filled_in(shop):
    sql = {"t": f"SELECT day, n, label FROM ({SELECT}) LEFT JOIN `~.labels` USING (n) WHERE day {IN}"}

    def deployed(**lookup):
        options = {"lookups": [{"table": f"{shop.name}.labels", **lookup}], "lookback_days": 1}
        shop.deploy(sql, built={"transform": "t.sql", "execution_options": options})
        return carried(shop, "built_transform_options")

    assert deployed(on_change="keep") == {"lookback_days": 1, "lookups": [{"table": "~.labels", "on_change": "keep"}]}
    assert deployed(key=[])["lookups"] == [
        {"table": "~.labels", "key": [], "columns": ["label", "n"], "fills": ["label"]}
    ]
    with pytest.raises(BqtoolsError, match=r"t\.sql: the `key` of .*labels .* it has no column day"):
        deployed(key="day")


def test_a_function_by_id_carries_its_inputs_and_runs_after_the_flow_that_it_reads(shop):
    shop.deploy(orders={})
    shop.query(FUNCTION)
    flows = {"built": BY_ID, "orders": {"schedule": "every 1 hours"}}
    shop.deploy(**flows)
    assert carried(shop, "mine_options") == {
        "additional_sources": ["~.orders"],
        "lookups": [{"table": "~.labels", "key": ["n"], "columns": ["label", "n"], "fills": ["label"]}],
        "definitions": {"names": ["~.labels", "~.orders"], "hashes": {"~.mine": ANY}},
    }
    assert shop.project.plan().changes == []
    assert shop.project.plan(shop.project.select(["orders"])).notes == []

    [schedule] = live_schedules(shop.project)
    shop.client.query_and_wait(schedule.config.params["query"])
    assert shop.rows("built") == [(1, 1), (2, 2)]
    results = shop.project.run(dry_run=True, allow_history_loss=[f"{shop.dataset}.labels"])
    assert [(result.flow, result.errors) for result in results] == [("orders", []), ("built", [])]


def test_a_users_own_options_stay_and_all_three_are_merged(shop):
    shop.deploy(orders={})
    shop.query("""
        CREATE TABLE `~.extra` AS SELECT 1 AS k;
        CREATE TABLE `~.frozen` AS SELECT 'old' AS f;
        CREATE TABLE FUNCTION `~.mine`(a DATE, b DATE) AS (
          SELECT day, n, label, k, f FROM `~.orders` LEFT JOIN `~.labels` USING (n), `~.extra`, `~.frozen`
          WHERE day BETWEEN a AND b);
        CREATE FUNCTION `~.mine_options`() RETURNS JSON AS (
          JSON '{"execution_options": {"lookups": [{"table": "~.frozen", "on_change": "keep"}]}}')""")
    kept = {"lookups": [{"table": "~.extra", "on_change": "keep"}]}
    flows = {"orders": {}, "built": BY_ID | {"execution_options": kept}}
    shop.deploy(**flows)
    assert list(carried(shop, "mine_options")) == ["lookups"]
    shop.cli("run")
    shop.query("UPDATE `~.extra` SET k = 2 WHERE TRUE; UPDATE `~.frozen` SET f = 'new' WHERE TRUE")
    shop.query("UPDATE `~.labels` SET label = 'new' WHERE n = 2")
    shop.cli("run built")
    assert shop.query("SELECT label, k, f FROM `~.built` ORDER BY day") == [("old", 1, "old"), ("new", 2, "new")]

    shop.query("DROP FUNCTION `~.mine_options`")
    shop.deploy(**flows, twin=BY_ID)
    assert {"mine_options", "mine_found_options"} & routines(shop) == {"mine_options"}


def test_a_live_transform_is_refused_only_once_it_is_edited(shop):
    flow = {"source": "~.orders", "transform": "t.sql"}
    shop.deploy({"t": TOTAL}, orders={}, built=flow | {"execution_options": {"lookups": ["~.orders"]}})
    shop.write({"t": f"-- A comment.\n{TOTAL}"}, orders={}, built=flow)
    assert "t.sql is live and stays" in shop.cli("deploy").stdout
    shop.write({"t": f"{TOTAL} AND n > 0"}, orders={}, built=flow)
    assert "reads all history" in shop.cli("plan", exit_code=1).stderr


def test_a_function_by_id_is_refused_only_once_it_is_edited(shop):
    total = f"CREATE OR REPLACE TABLE FUNCTION `~.mine`(start_date DATE, end_date DATE) AS ({TOTAL})"
    shop.deploy(orders={})
    shop.query(total)
    shop.write(orders={}, built=BY_ID | {"source": "~.orders"})
    assert ".mine: it reads all history" in shop.cli("plan", exit_code=1).stderr
    shop.query("CREATE TABLE `~.built` (day DATE, n INT64) PARTITION BY day")
    assert "is live and stays" in shop.cli("deploy").stdout
    shop.cli("plan")
    shop.query(total.replace("SUM", "MAX"))
    shop.cli("plan", exit_code=1)


def test_a_target_watches_what_its_sql_really_reads(shop):
    sql = {"t": f"SELECT day, n FROM `~.orders` JOIN {{{{ ref('other') }}}} USING (day, n) WHERE day {IN}"}
    shop.deploy(sql, orders={}, other={}, built={"transform": "t.sql"})
    data = json.loads((shop.folder / "bqtools.yaml").read_text()) | {"targets": {"dev": {"dataset_suffix": "_dev"}}}
    [*_, built] = Project.from_dict(data, shop.folder).plan().inputs
    assert [source.replace(shop.dataset, "~") for source in built.sources] == ["~.raw_", "~_dev.other", "~.orders"]


def test_flows_that_read_each_other_through_a_view_are_refused(shop):
    shop.deploy(orders={}, other={})
    shop.query("CREATE VIEW `~.seen` AS SELECT n FROM `~.other`")
    sql = {"a": f"{SELECT} AND n IN (SELECT n FROM `~.seen`)", "b": f"{SELECT} AND n IN (SELECT n FROM `~.orders`)"}
    shop.write(sql, orders={"transform": "a.sql"}, other={"transform": "b.sql"})
    assert "read each other in a cycle" in shop.cli("plan", exit_code=1).stderr


def test_a_model_keeps_its_window_and_its_steps_and_enrichments_are_followed(shop):
    shop.query("CREATE VIEW `~.members` AS SELECT label AS user_id, other AS tier FROM `~.labels`")
    shop.query("CREATE TABLE `~.spend` (day DATE, cost INT64) PARTITION BY day; CREATE TABLE `~.bots` (bot STRING)")
    step = (
        "SELECT e.*, cost, RANK() OVER (ORDER BY cost) AS r FROM enhanced_events e "
        "LEFT JOIN `~.spend` ON day = event_date "
        "WHERE user_id NOT IN (SELECT bot FROM `~.bots`)"
    )
    model = {
        "enrichments": [{"name": "members", "source": "~.members", "join_key": ["user_id"], "columns": ["tier"]}],
        "custom_steps": [{"name": "costs", "query": step}],
    }
    shop.write(events={"source": "~.events_", "transform": None, "ga4_events": model})
    project = shop.project
    [events] = project.plan().inputs
    declared = project.flow("events").execution_options
    assert (events.lookback_days, events.lookahead_days) == (declared["lookback_days"], declared["lookahead_days"])
    assert events.sources == [f"{shop.dataset}.events_", f"{shop.dataset}.spend"]
    assert {each["table"].rpartition(".")[2]: each.get("reads") for each in events.lookups} == {
        "bots": None,
        "members": [f"{PROJECT}.{shop.name}.labels"],
    }
