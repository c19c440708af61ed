"""Deploying views, and what their edits mean for the flows that read them."""

import pytest

from tests.deploy.kinds import DAILY, SOURCE, changed, columns, dated, view

pytestmark = pytest.mark.slow
STAGED = "SELECT day, n FROM `~.src` WHERE n > 0"


@pytest.fixture(autouse=True)
def source(space):
    space.query(SOURCE)


def test_views_and_tables_are_made_in_order_and_stars_follow_their_tables(space):
    copy = "SELECT day, n FROM {{ source }} WHERE day BETWEEN start_date AND end_date"
    sql = {"orders": copy, "inner": "SELECT * FROM {{ ref('orders') }}", "outer": "SELECT * FROM {{ ref('inner') }}"}
    described = {"description": "All", "labels": {"team": "shop"}, "column_descriptions": {"n": "A number"}}
    flows = {
        "outer": view("outer", destination_table_options=described),
        "inner": view("inner"),
        "orders": dated("orders", "~.src"),
    }
    space.deploy(sql, **flows)
    outer = space.client.get_table(f"{space.dataset}.outer")
    assert (outer.table_type, outer.description, outer.labels) == ("VIEW", "All", {"team": "shop"})
    assert space.project.plan().changes == []

    space.query("GRANT `roles/bigquery.dataViewer` ON VIEW `~.outer` TO 'user:ann@example.com'")
    sql |= {"orders": copy.replace("day, n", "day, n, label"), "labels": "SELECT label FROM {{ ref('outer') }}"}
    space.deploy(sql, **flows, labels=view("labels"))
    assert columns(space, "outer") == {"day": None, "n": "A number", "label": None}
    assert space.client.get_table(outer.reference).created == outer.created
    assert [each["members"] for each in space.client.get_iam_policy(outer).bindings] == [{"user:ann@example.com"}]
    assert space.project.plan().changes == []
    space.cli("run orders")
    assert space.query("SELECT DISTINCT label FROM `~.labels`") == [("a",)]


def test_a_star_over_a_table_of_others_and_a_view_edited_by_hand_are_put_right(space):
    space.deploy({"all": "SELECT * FROM `~.src`", "staged": STAGED}, all=view("all"), staged=view("staged"))
    space.query("ALTER TABLE `~.src` ADD COLUMN extra INT64")
    space.query("CREATE OR REPLACE VIEW `~.staged` AS SELECT 1 AS n")
    assert changed(space.project.deploy()) == [("update", "view", "all"), ("update", "view", "staged")]
    assert list(columns(space, "all")) == ["day", "n", "label", "extra"]
    assert space.rows("staged") == [(1, 1), (2, 2), (3, 3)]


@pytest.mark.parametrize(
    "staged",
    [
        "SELECT day, n * rate AS n FROM `~.rates` CROSS JOIN `~.src`",
        "SELECT PARSE_DATE('%Y%m%d', _TABLE_SUFFIX) AS day, n * rate AS n FROM `~.raw_*` CROSS JOIN `~.rates`",
    ],
)
def test_a_view_is_a_source_and_its_reader_watches_what_lies_behind_it(space, staged):
    for day in (1, 2, 3):
        space.shard(day, day)
    space.query("CREATE TABLE `~.rates` AS SELECT 10 AS rate")
    space.deploy({"staged": staged, "daily": DAILY}, staged=view("staged"), orders=dated("daily", "~.staged"))
    assert space.project.plan().changes == []
    space.query(space.project.flow("orders").call())
    assert space.rows() == [(1, 10), (2, 20), (3, 30)]

    space.shard(2, 2, 5)
    space.query("INSERT `~.src` VALUES ('2026-01-02', 5, 'late')")
    assert space.json("run orders")[0]["dates"] == ["2026-01-02"]
    space.query("UPDATE `~.rates` SET rate = 1 WHERE TRUE")
    space.cli("run orders")
    assert space.rows() == [(1, 1), (2, 7), (3, 3)]


@pytest.mark.billed
def test_an_edit_of_a_view_is_an_edit_of_a_reader_that_is_not_selected(space):
    tight = {"execution_options": {"max_rebuild_gb": 20e-9}}
    flows = {"staged": view("staged"), "orders": dated("daily", "~.staged", **tight)}
    space.deploy({"staged": STAGED, "daily": DAILY}, **flows)
    space.cli("run orders")
    space.write({"staged": f"{STAGED} -- No refunds.", "daily": DAILY}, **flows)
    assert "rebuild" not in space.cli("deploy staged").output

    space.write({"staged": "SELECT day FROM `~.src`", "daily": DAILY}, **flows)
    assert "breaks the transform" in space.cli("deploy staged", exit_code=1).stderr

    space.query("CREATE TABLE `~.rates` AS SELECT 10 AS rate")
    undeployed = DAILY.replace("SUM(n)", "-SUM(n)")
    space.write({"staged": "SELECT day, n * rate AS n FROM `~.src`, `~.rates`", "daily": undeployed}, **flows)
    assert "orders: the edit would rebuild 3 dates" in space.cli("deploy staged", exit_code=1).stderr
    assert space.rows("staged") == [(1, 1), (2, 2), (3, 3)]
    space.cli("deploy staged --rebuild")
    [run] = space.json("run orders")
    assert (space.rows(), run["findings"]) == ([(1, 10), (2, 20), (3, 30)], [])
    space.query("UPDATE `~.rates` SET rate = 2 WHERE TRUE")
    space.cli("run orders --rebuild")
    assert space.rows() == [(1, 2), (2, 4), (3, 6)]


def test_what_stands_in_the_way_is_refused_and_left_as_it_is(space):
    space.query("CREATE TABLE `~.kept` AS SELECT 1 AS n")
    space.query("CREATE VIEW `~.theirs` AS SELECT 2 AS n")
    space.query("CREATE VIEW `~.orders` AS SELECT 3 AS n")
    sql = {
        "staged": STAGED,
        "daily": DAILY,
        "one": "SELECT 1 AS n, DATE '2026-01-01' AS day",
        "bad": "SELECT start_date",
    }
    flows = {"kept": view("staged"), "theirs": view("staged"), "orders": dated("daily", "~.src")}
    space.write(sql, **flows, one=view("one"), undated=dated("daily", "~.one"), bad=view("bad"))
    problems = {each.partition(":")[0]: each for each in space.project.plan().problems}
    assert "is no view, and a deploy drops no table" in problems["kept"]
    assert "exists with other SQL, and bqtools did not make it" in problems["theirs"]
    assert "is no plain table, and a deploy drops no view" in problems["orders"]
    assert "reads no dated table" in problems["undated"]
    assert "A view has no start_date" in problems["bad"]

    space.deploy({"staged": "SELECT 2 AS n -- As it is."}, theirs=view("staged"))
    space.deploy({"staged": STAGED}, theirs=view("staged"))
    assert space.rows("theirs") == [(1, 1), (2, 2), (3, 3)]


def test_a_view_may_leave_a_required_partition_filter_to_its_readers(space):
    space.query("ALTER TABLE `~.src` SET OPTIONS (require_partition_filter = TRUE)")
    described = {"column_descriptions": {"m": "Many"}}
    space.write({"staged": STAGED}, staged=view("staged"), wrong=view("staged", destination_table_options=described))
    [problem] = space.project.plan().problems
    assert problem.startswith("wrong: bqtools.yaml: column_descriptions names `m`")
