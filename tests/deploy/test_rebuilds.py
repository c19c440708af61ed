"""What plan says of an edit's rebuild, and how a deploy decides it."""

import pytest

from tests.support.workspace import SELECT

pytestmark = [pytest.mark.slow, pytest.mark.billed]
DOUBLED = {"copy": SELECT.replace(", n FROM", ", 2 * n AS n FROM")}
# The three shards hold 24 bytes.
TIGHT = {"execution_options": {"max_rebuild_gb": 20e-9}}


def built(space, **keys):
    for day in (1, 2, 3):
        space.shard(day, day)
    space.deploy(orders=keys)
    space.cli("run")


def test_an_edit_shows_its_price_and_a_comment_has_none(space):
    built(space)
    space.query("DROP TABLE `~.raw_20260101`")
    space.write({"copy": f"-- Orders.\n{SELECT}"}, orders={})
    assert not any("rebuild" in note for note in space.project.deploy().notes)
    assert space.json("run")[0]["status"] == "idle"

    space.write(DOUBLED, orders={})
    assert space.project.deploy().notes == [
        "orders: the edit rebuilds 2 dates (2026-01-02 to 2026-01-03), reading about 16 B (under $0.01).",
        "orders: 2026-01-01 stay as they were: what they were built from is gone.",
    ]
    assert space.json("status")[0]["pending"] == dict.fromkeys(["2026-01-02", "2026-01-03"], "transform")
    space.cli("run")
    assert space.rows() == [(1, 1), (2, 4), (3, 6)]


def test_over_the_budget_a_deploy_wants_a_decision_and_rebuild_lets_the_bare_call_do_it(space):
    built(space, **TIGHT)
    space.write(DOUBLED, orders=TIGHT)
    for command in ("plan", "deploy"):
        assert "over max_rebuild_gb (2e-08). Add --rebuild" in space.cli(command, exit_code=1).stderr
    assert space.json("run")[0]["status"] == "idle"

    space.cli("deploy --rebuild")
    assert space.rows() == [(1, 1), (2, 2), (3, 3)]
    space.query(space.project.flow("orders").call())
    assert space.rows() == [(1, 2), (2, 4), (3, 6)]


def test_keep_history_holds_even_if_a_run_fires_in_the_middle_of_the_deploy(space):
    def run_meanwhile(change):
        if change.name.endswith("orders_transform"):
            results.extend(space.project.run())

    built(space)
    results = []
    space.write(DOUBLED, orders={})
    space.project.plan(decision="keep_history").apply(run_meanwhile)
    assert [result.dates for result in results] == [[]]
    space.shard(4, 4)
    space.cli("run")
    assert space.rows() == [(1, 1), (2, 2), (3, 3), (4, 8)]

    [status] = space.json("status --check")
    assert list(status["calendar"].values()) == ["older", "older", "older", "current"]
    [[remedy]] = [finding["remedies"] for finding in status["findings"]]
    space.cli(remedy["command"].removeprefix("bqtools "))
    assert space.rows() == [(1, 2), (2, 4), (3, 6), (4, 8)]


def test_status_fails_once_a_function_is_edited_to_need_a_wider_window(space):
    def first_day(expression):
        space.query(f"CREATE OR REPLACE FUNCTION `~.first_day`(d DATE) AS ({expression})")

    space.query("CREATE TABLE `~.src` PARTITION BY day AS SELECT DATE '2026-01-01' AS day, 1 AS n")
    first_day("d")
    sql = """SELECT one AS day, SUM(n) AS n FROM UNNEST(GENERATE_DATE_ARRAY(start_date, end_date)) AS one
        JOIN `~.src` ON day BETWEEN `~.first_day`(one) AND one
        WHERE day BETWEEN `~.first_day`(start_date) AND end_date GROUP BY one"""
    space.deploy({"copy": sql}, orders={"source": "~.src"})
    space.cli("run")
    first_day("DATE_ADD(d, INTERVAL 0 DAY)")
    space.cli("run")
    space.cli("status --check")

    first_day("DATE_SUB(d, INTERVAL 2 DAY)")
    space.cli("run")
    assert "it needs lookback_days: 2: run `bqtools deploy`" in space.cli("status --check", exit_code=1).stdout
    space.cli("deploy")
    space.cli("run")
    assert space.json("status --check")[0]["findings"] == []


def test_keep_history_holds_when_the_edit_joins_a_dated_table_that_is_newer_than_the_dates(space):
    built(space)
    space.query("""CREATE TABLE `~.rates` PARTITION BY day AS
        SELECT day, 10 AS rate FROM UNNEST(GENERATE_DATE_ARRAY('2026-01-01', '2026-01-04')) AS day""")
    space.write({"copy": f"SELECT day, n * rate AS n FROM ({SELECT}) LEFT JOIN `~.rates` USING (day)"}, orders={})
    space.cli("deploy --keep-history")
    space.shard(4, 4)
    space.cli("run")
    assert space.rows() == [(1, 1), (2, 2), (3, 3), (4, 40)]

    space.query("CREATE OR REPLACE TABLE `~.rates` PARTITION BY day AS SELECT * FROM `~.rates`")
    space.shard(3, 5)
    [result] = space.json("run")
    assert [finding["code"] for finding in result["findings"]] == ["kept_before"]
    assert space.rows() == [(1, 1), (2, 2), (3, 50), (4, 40)]


def test_a_carried_column_is_not_renamed_away_from_a_held_date(space):
    def write(given, read):
        before = f"SELECT {read} FROM {{{{ destination }}}} WHERE day = start_date - 1"
        sql = f"SELECT start_date AS day, SUM(n) AS {given} FROM (SELECT n FROM ({SELECT}) UNION ALL {before})"
        space.write({"copy": sql}, orders={"previous_days": 1})

    for day in (1, 2, 3):
        space.shard(day, day)
    write("total", "total")
    space.cli("deploy")
    space.cli("run")
    space.query("DROP TABLE `~.raw_20260101`")
    write("n", "total")
    assert "reads total of the previous days, but does not give it" in space.cli("deploy", exit_code=1).stderr
    write("n", "n")
    assert "2026-01-01 is not rebuilt" in space.cli("deploy --rebuild", exit_code=1).stderr
    space.query("ALTER TABLE `~.orders` RENAME COLUMN total TO n")
    space.cli("deploy")
    space.cli("run")
    assert space.rows() == [(1, 1), (2, 3), (3, 6)]


def test_an_edit_that_would_erase_the_only_copy_of_a_column_wants_a_decision(space):
    without = {"copy": "SELECT day, n FROM `~.src` WHERE day BETWEEN start_date AND end_date"}
    space.query("CREATE TABLE `~.src` PARTITION BY day AS SELECT DATE '2026-01-01' AS day, 1 AS n, 'a' AS label")
    space.deploy({"copy": without["copy"].replace("day, n", "day, n, label")}, orders={"source": "~.src"})
    space.cli("run")
    space.write(without, orders={"source": "~.src"})
    space.cli("plan")

    space.query("ALTER TABLE `~.src` DROP COLUMN label")
    assert "would empty label on 1 date" in space.cli("deploy", exit_code=1).stderr
    space.cli("deploy --keep-history")
    space.cli("run")
    assert space.query("SELECT label FROM `~.orders`") == [("a",)]

    space.query("INSERT `~.src` VALUES ('2026-01-01', 2)")
    [result] = space.json("run")
    assert [finding["code"] for finding in result["findings"]] == ["lookup_shrank"]
    space.cli("status --check", exit_code=1)
    space.cli("run --rebuild")
    assert space.query("SELECT n, label FROM `~.orders` ORDER BY n") == [(1, None), (2, None)]


def test_a_renamed_upstream_column_leaves_the_dates_whose_window_will_never_have_it(space):
    def deploy(column):
        read = "FROM {{ source }} WHERE day BETWEEN start_date - 1 AND end_date"
        both = f"SUM({column}) OVER (ORDER BY UNIX_DATE(day) RANGE 1 PRECEDING)"
        sql = {
            "copy": f"SELECT day, n AS {column} FROM ({SELECT})",
            "pairs": f"SELECT * FROM (SELECT day, {both} AS n {read}) WHERE day BETWEEN start_date AND end_date",
        }
        space.deploy(sql, orders={}, pairs={"source": "orders", "transform": "pairs.sql"})
        space.cli("run")

    for day in (1, 2, 3):
        space.shard(day, day)
    deploy("amount")
    space.query("DROP TABLE `~.raw_20260101`")
    deploy("revenue")
    assert space.rows("pairs") == [(1, 1), (2, 3), (3, 5)]
    [status] = space.json("status pairs")
    assert list(status["calendar"].values()) == ["older", "older", "current"]
