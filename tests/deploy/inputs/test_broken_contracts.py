"""Transforms that break the contract in ordinary ways, with nothing declared. Each is made right or refused.

One is left to `bqtools verify`, since only its data shows what is wrong: a dedup whose duplicates lie further
apart than its window.
"""

from collections import Counter
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

pytestmark = pytest.mark.slow

IN = "BETWEEN start_date AND end_date"
IN_RANGE = f"(SELECT * FROM {{{{ source }}}} WHERE day {IN})"
SALES = [(1, "a", 10), (2, "b", 20), (3, "a", 30), (4, "c", 40)]
FLOW = {"source": "~.sales", "transform": "t.sql"}


@pytest.fixture
def shop(space):
    space.query("""
        CREATE TABLE `~.sales` (day DATE, item STRING, n INT64) PARTITION BY day;
        CREATE TABLE `~.prices` AS SELECT * FROM UNNEST([STRUCT('a' AS item, 1 AS price), ('b', 2), ('c', 3)])""")
    sell(space, *SALES)
    return space


def sell(space, *sales):
    rows = ", ".join(f"('2026-01-{day:02}', '{item}', {n})" for day, item, n in sales)
    space.query(f"INSERT `~.sales` VALUES {rows}")


def run(space):
    """The days that each flow built."""
    return {result["flow"]: [int(day[-2:]) for day in result["dates"]] for result in space.json("run")}


def build(space, sql, **flow):
    space.deploy({"t": sql}, built=FLOW | flow)
    run(space)


def test_a_join_to_a_table_that_changes(shop):
    build(shop, f"SELECT day, item, n * price AS n FROM {IN_RANGE} LEFT JOIN `~.prices` USING (item)")
    shop.query("UPDATE `~.prices` SET price = 7 WHERE item = 'a'")
    assert run(shop) == {"built": [1, 3]}
    assert shop.rows("built") == [(day, n * {"a": 7, "b": 2, "c": 3}[item]) for day, item, n in SALES]


def test_an_edited_view(shop):
    shop.query("CREATE VIEW `~.counted` AS SELECT * FROM `~.sales`")
    build(shop, f"SELECT day, n FROM `~.counted` WHERE day {IN}")
    shop.query("CREATE OR REPLACE VIEW `~.counted` AS SELECT day, item, -n AS n FROM `~.sales`")
    run(shop)
    assert shop.rows("built") == [(day, -n) for day, _, n in SALES]


def test_an_edited_function(shop):
    shop.query("CREATE FUNCTION `~.taxed`(n INT64) AS (n + 1)")
    build(shop, f"SELECT day, `~.taxed`(n) AS n FROM {IN_RANGE}")
    shop.query("CREATE OR REPLACE FUNCTION `~.taxed`(n INT64) AS (n + 2)")
    run(shop)
    assert shop.rows("built") == [(day, n + 2) for day, _, n in SALES]


@pytest.mark.parametrize("options", [{}, {"time_zone": "Europe/Helsinki"}])
def test_local_days_over_utc_partitions(space, options):
    moments = [datetime(2026, 1, day, hour, tzinfo=UTC) for day, hour in ((1, 12), (2, 12), (3, 12), (3, 23))]
    late = datetime(2026, 1, 1, 23, tzinfo=UTC)
    space.query("CREATE TABLE `~.hits` (ts TIMESTAMP) PARTITION BY DATE(ts)")
    space.query(f"INSERT `~.hits` VALUES {', '.join(f'(TIMESTAMP {str(moment)!r})' for moment in moments)}")
    local = "DATE(ts, 'Europe/Helsinki')"
    sql = f"SELECT {local} AS day, COUNT(*) AS n FROM {{{{ source }}}} WHERE {local} {IN} GROUP BY day"
    build(space, sql, source="~.hits", execution_options=options)
    space.query(f"INSERT `~.hits` VALUES (TIMESTAMP '{late}')")
    assert run(space) == {"built": [1, 2]}
    days = Counter(moment.astimezone(ZoneInfo("Europe/Helsinki")).day for moment in (*moments, late))
    assert space.rows("built") == sorted(days.items())


def test_another_flows_table_by_id(shop):
    sql = {
        "t": f"SELECT day, s.n + o.n AS n FROM {IN_RANGE} AS s JOIN {shop.name}.orders AS o USING (day)",
    }
    for day, _, _ in SALES:
        shop.shard(day, 1)
    shop.deploy(sql, built=FLOW, orders={})
    run(shop)
    shop.shard(2, 5)
    assert list(run(shop).items()) == [("orders", [2]), ("built", [2])]
    assert shop.rows("built") == [(day, n + (5 if day == 2 else 1)) for day, _, n in SALES]


def test_a_look_back_that_is_not_declared(shop):
    build(
        shop,
        f"""SELECT * FROM (
          SELECT day, SUM(n) OVER (ORDER BY UNIX_DATE(day) RANGE BETWEEN 2 PRECEDING AND CURRENT ROW) AS n
          FROM `~.sales` WHERE day BETWEEN DATE_SUB(start_date, INTERVAL 2 DAY) AND end_date
        ) WHERE day {IN}""",
    )
    shop.query("UPDATE `~.sales` SET n = 11 WHERE day = '2026-01-01'")
    assert run(shop) == {"built": [1, 2, 3]}
    sold = {day: n for day, _, n in SALES} | {1: 11}
    assert shop.rows("built") == [(day, sum(sold.get(day - back, 0) for back in range(3))) for day in sold]


@pytest.mark.parametrize(
    ("sql", "reason"),
    [
        (f"SELECT day, n - LAG(n) OVER (ORDER BY day) AS n FROM {IN_RANGE}", "`LAG(n) OVER (ORDER BY day)` takes in"),
        (
            f"SELECT * FROM (SELECT day, SUM(n) OVER (ORDER BY day) AS n FROM `~.sales`) WHERE day {IN}",
            "reads all history",
        ),
        (f"SELECT * FROM {IN_RANGE} QUALIFY ROW_NUMBER() OVER (PARTITION BY item ORDER BY day) = 1", "`ROW_NUMBER()"),
        (f"SELECT MIN(day) AS day, item FROM {IN_RANGE} GROUP BY item", "`MIN(day)` takes in rows of other dates"),
        (f"SELECT * FROM {IN_RANGE} ORDER BY n DESC LIMIT 2", "`LIMIT 2` counts rows over all dates"),
        (f"SELECT a.day, b.n FROM {IN_RANGE} AS a JOIN {IN_RANGE} AS b USING (item)", "joins them on no date"),
    ],
    ids=["window function across dates", "running total", "dedup across dates", "first seen", "top rows", "self-join"],
)
def test_refused(shop, sql, reason):
    shop.write({"t": sql}, built=FLOW)
    for command in ("plan", "deploy"):
        refusal = shop.cli(command, exit_code=1).stderr
        assert "built: t.sql: " in refusal
        assert reason in refusal
    assert {table.table_id for table in shop.client.list_tables(shop.dataset)} == {"sales", "prices"}


def test_the_clock_is_noted_and_settling_makes_it_right(shop):
    sql = {"t": f"SELECT day, IF(day < CURRENT_DATE() - 7, n, 0) AS n FROM {IN_RANGE}"}
    shop.write(sql, built=FLOW)
    assert "t.sql: it calls CURRENT_DATE" in shop.cli("plan").stdout
    build(shop, sql["t"], execution_options={"settle_after_days": 7})
    shop.at("11 08:00")
    run(shop)
    is_old = {day: date(2026, 1, day) < date(2026, 1, 11) - timedelta(days=7) for day, _, _ in SALES}
    assert shop.rows("built") == [(day, n * is_old[day]) for day, _, n in SALES]


def test_a_dedup_past_its_window_is_a_caveat_and_verify_finds_it(shop):
    read = "FROM `~.sales` WHERE day BETWEEN start_date - 1 AND end_date"
    first = "QUALIFY ROW_NUMBER() OVER (PARTITION BY item ORDER BY day) = 1"
    build(shop, f"SELECT * FROM (SELECT * {read} {first}) WHERE day {IN}")
    [status] = shop.project.status()
    assert [(each.code, "`ROW_NUMBER()" in each.message) for each in status.findings] == [("unproved", True)]
    assert "range" in shop.cli("verify", exit_code=1).stdout


def test_a_source_date_that_gives_rows_to_later_days(shop):
    shop.at("06 08:00")
    spread = "FROM `~.sales`, UNNEST(GENERATE_DATE_ARRAY(day, day + 3)) AS later"
    build(shop, f"SELECT later AS day, n {spread} WHERE day BETWEEN start_date - 3 AND end_date AND later {IN}")
    everything = sorted((day + later, n) for day, _, n in SALES for later in range(4))
    assert shop.rows("built") == [row for row in everything if row[0] <= 6]
    shop.at("20 08:00")
    assert run(shop) == {"built": [7]}
    assert shop.rows("built") == everything


def test_each_source_has_its_own_window(shop):
    shop.query("CREATE TABLE `~.rates` PARTITION BY day AS SELECT DATE '2026-01-01' AS day, 2 AS rate")
    join = f"SELECT s.day, n * rate AS n FROM {IN_RANGE} AS s LEFT JOIN `~.rates` AS r ON r.day = "
    shop.write({"t": f"{join} DATE_TRUNC(s.day, MONTH)"}, built=FLOW)
    assert f"with no window; {shop.dataset}.rates with 30 days back" in shop.cli("deploy").output
    run(shop)
    sell(shop, (2, "a", 1))
    assert run(shop) == {"built": [2]}
    shop.query("DELETE `~.sales` WHERE day = '2026-01-01'; UPDATE `~.rates` SET rate = 3 WHERE TRUE")
    assert run(shop) == {"built": [2, 3, 4]}
    assert shop.rows("built") == [(1, 20), (2, 3), (2, 60), (3, 90), (4, 120)]


def test_an_input_that_is_made_anew_in_another_shape(shop):
    build(shop, f"SELECT day, item, n * price AS n FROM {IN_RANGE} LEFT JOIN `~.prices` USING (item)")
    shop.query("CREATE OR REPLACE TABLE `~.prices` AS SELECT * FROM `~.prices`")
    run(shop)
    shop.cli("status --check")
    shop.query("""
        CREATE TABLE `~.list` AS SELECT * FROM `~.prices`;
        DROP TABLE `~.prices`;
        CREATE VIEW `~.prices` AS SELECT * FROM `~.list`""")
    run(shop)
    assert f"the lookup {shop.dataset}.list" in shop.cli("status --check", exit_code=1).output
    shop.cli("deploy")
    run(shop)
    shop.query("""
        CREATE TABLE `~.moved` PARTITION BY arrived AS SELECT *, day AS arrived FROM `~.sales`;
        DROP TABLE `~.sales`;
        CREATE TABLE `~.sales` PARTITION BY arrived AS SELECT * FROM `~.moved`""")
    run(shop)
    assert "reads all history" in shop.cli("status --check", exit_code=1).output
