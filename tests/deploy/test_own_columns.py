"""Deploying a flow that reads its own destination, before that has the columns."""

import pytest

from bqtools.cloud.schemas import type_of

pytestmark = pytest.mark.slow
TODAY = "(SELECT day, who, SUM(n) AS n FROM {{ source }} WHERE day BETWEEN start_date AND end_date GROUP BY day, who)"
BEFORE = "{{ destination }} WHERE day = start_date - 1"
FLOW = {"source": "~.src", "transform": "running.sql", "execution_options": {"previous_days": 1}}
SHAPES = {
    "full join through a CTE": (
        f"""WITH before AS (SELECT * FROM {BEFORE})
        SELECT start_date AS day, who, IFNULL(before.total, 0) + IFNULL(today.n, 0) AS total,
          COALESCE(today.day, before.seen) AS seen, before.total AS earlier
        FROM before FULL JOIN {TODAY} AS today USING (who)""",
        {"day": "DATE", "who": "STRING", "total": "FLOAT64", "seen": "DATE", "earlier": "FLOAT64"},
    ),
    "union that it leads": (
        f"""SELECT start_date AS day, who, SUM(total) AS total
        FROM (SELECT who, total FROM {BEFORE} UNION ALL SELECT who, n FROM {TODAY}) GROUP BY who""",
        {"day": "DATE", "who": "STRING", "total": "FLOAT64"},
    ),
    "subqueries": (
        f"""SELECT day, who, n + IFNULL((SELECT SUM(total) FROM {BEFORE}), 0) AS total,
          who NOT IN (SELECT who FROM {BEFORE}) AS is_new
        FROM {TODAY}""",
        {"day": "DATE", "who": "STRING", "total": "FLOAT64", "is_new": "BOOL"},
    ),
    "names without a table": (
        f"""SELECT day, who, CONCAT(IFNULL(old_path, ''), who) AS path, IFNULL(old_days << 1, 0) | 1 AS days
        FROM {TODAY} LEFT JOIN (SELECT who, path AS old_path, days AS old_days FROM {BEFORE}) USING (who)""",
        {"day": "DATE", "who": "STRING", "path": "STRING", "days": "INT64"},
    ),
}
BY_DAY = {"destination_table_options": {"partition_expression": "day"}}


@pytest.fixture
def space(space):
    space.query("""CREATE TABLE `~.src` PARTITION BY day AS
        SELECT DATE(2026, 1, n) AS day, 'ann' AS who, CAST(n AS FLOAT64) AS n FROM UNNEST([1, 2, 3]) AS n""")
    return space


def test_the_first_deploy_works_out_the_columns_and_the_second_has_nothing_to_do(space):
    sql = {f"t{number}": text for number, (text, _) in enumerate(SHAPES.values())}
    space.deploy(sql, **{name: {**FLOW, **BY_DAY, "transform": f"{name}.sql"} for name in sql})
    for name, (_, expected) in zip(sql, SHAPES.values(), strict=True):
        table = space.client.get_table(f"{space.dataset}.{name}")
        assert {column.name: type_of(column) for column in table.schema} == expected
        assert table.time_partitioning.field == "day"
    assert not [each for each in space.client.list_routines(space.dataset) if each.routine_id.endswith("_columns")]
    assert space.project.plan().changes == []


def test_an_edit_adds_a_column_and_reads_it_from_the_day_before(space):
    join = f"FROM {TODAY} AS today LEFT JOIN (SELECT * FROM {BEFORE}) AS before USING (who)"
    total = "SELECT today.day, who, today.n + IFNULL(before.total, 0) AS total"
    space.deploy({"running": f"{total} {join}"}, running=FLOW)
    space.cli("run")
    path = "CONCAT(IFNULL(before.path, ''), 'x') AS path"
    reader = "SELECT day, path FROM {{ source }} WHERE day BETWEEN start_date AND end_date"
    flows = {"running": FLOW, "paths": {"source": "~.running", "transform": "reader.sql"}}
    space.deploy({"running": f"{total}, {path} {join}", "reader": reader}, **flows)
    space.cli("run")
    rows = space.query("SELECT total, path FROM `~.running` JOIN `~.paths` USING (day, path) ORDER BY day")
    assert rows == [(1, "x"), (3, "xx"), (6, "xxx")]


def test_columns_that_cannot_be_worked_out_are_refused_and_a_table_made_by_hand_is_the_way_out(space):
    sql = f"""SELECT today.day, who, before.note, before.note.a AS loud
        FROM {TODAY} AS today LEFT JOIN (SELECT * FROM {BEFORE}) AS before USING (who)"""
    space.write({"running": sql}, running=FLOW)
    refusal = space.cli("deploy", exit_code=1).stderr
    assert "cannot be worked out" in refusal
    assert f"CREATE TABLE `{space.dataset}.running` (<columns>)" in refusal

    space.query("CREATE TABLE `~.running` (day DATE, who STRING, note STRUCT<a STRING>, loud STRING) PARTITION BY day")
    space.cli("deploy")
    assert space.project.plan().changes == []
