"""`status`, `doctor` and `history` for `kind: view` and `kind: table`."""

import pytest

pytestmark = pytest.mark.slow
SQL = {
    "staged": "SELECT n FROM `~.src`",
    "total": "SELECT n FROM {{ ref('staged') }}",
    "positive": "SELECT n FROM {{ destination }} WHERE n < 0",
}


def undated(kind, name, **keys):
    return {"kind": kind, "source": None, "transform": f"{name}.sql", **keys}


def told(space, arguments="", exit_code=1):
    return space.cli(f"status --check {arguments}", exit_code=exit_code).stdout.replace(space.dataset, "~")


def diagnosed(space, exit_code):
    found = space.json("doctor staged", exit_code=exit_code)
    return [(each["level"], each["message"]) for each in found if each["check"] == "view"]


@pytest.fixture
def space(space):
    space.query("CREATE TABLE `~.src` AS SELECT n FROM UNNEST([1, 2, 3, 4]) AS n")
    return space


def test_a_view_that_is_edited_in_the_console_broken_or_missing(space):
    flows = {"staged": undated("view", "staged", schedule="every 1 hours"), "total": undated("view", "total")}
    space.deploy(SQL, **flows)
    space.at("12 08:00")
    assert told(space, "staged", exit_code=0) == "staged: ok\n  view        ~.staged\n"
    assert space.cli("doctor").stdout.endswith("0 errors, 0 warnings\n")

    space.write(SQL | {"staged": "SELECT n + 1 AS n FROM `~.src`"}, **flows)
    told(space, exit_code=0)

    space.query("CREATE OR REPLACE VIEW `~.staged` AS SELECT n FROM `~.src` WHERE n > 1")
    assert "staged: stale\n  problem     The view was edited outside the project" in told(space, "staged")
    assert told(space, "total").startswith("total: stale\n  upstream    staged is stale.\n")
    assert [level for level, _ in diagnosed(space, exit_code=0)] == ["warning"]

    space.project.deploy()
    told(space, exit_code=0)
    space.query("ALTER TABLE `~.src` RENAME COLUMN n TO m")
    assert "staged: failing\n  problem     The view cannot be queried: " in told(space, "staged")

    space.query("DROP VIEW `~.staged`")
    missing = f"The view {space.dataset}.staged does not exist: run `bqtools deploy`."
    assert space.json("status staged")[0]["failures"] == [missing]
    assert diagnosed(space, exit_code=1) == [("error", missing)]


def test_many_flows_get_a_line_each_and_only_the_cause_of_trouble_is_shown_in_full(space):
    sql = {f"v{n}": f"SELECT n FROM `~.v{n - 1}`" for n in range(1, 12)} | {"v0": SQL["staged"]}
    space.deploy(sql, **{name: undated("view", name) for name in sql})
    assert "\n12 flows\n  ok       every check: v0, " in space.cli("doctor").stdout

    space.query("CREATE OR REPLACE VIEW `~.v3` AS SELECT 1 AS n")
    lines, in_full, count = told(space).split("\n\n")

    assert lines.splitlines()[2:5] == [
        "v2   ok        view",
        "v3   stale     The view was edited outside the project: copy the edit into its SQL...",
        "v4   stale     upstream: v3 is stale",
    ]
    assert in_full.startswith("v3: stale\n  problem ")
    assert count == "12 flows: 9 stale, 3 ok. To see one in full, name it.\n"


def test_a_table_that_is_due_warned_of_in_doubt_and_failing(space):
    def deploy(on_failure):
        checks = [{"sql": "positive.sql", "on_failure": on_failure}]
        space.deploy(SQL, staged=undated("view", "staged"), total=undated("table", "total", assertions=checks))

    deploy("warn")
    assert "  problem     A refresh is due, and no run has succeeded yet.\n" in told(space, "total")
    space.cli("run")
    assert "  table       ~.total, 4 rows, refreshed 2026-01-10 08:00 UTC" in told(space, "total", exit_code=0)

    space.at("10 09:00")
    space.query("INSERT `~.src` VALUES (-1)")
    assert "  pending     a refresh (changed)\n" in told(space, "total")
    space.cli("run")
    space.cli("run")
    assert told(space, "total", exit_code=0).startswith("total: ok, with 1 warning\n  warning     The assertion ")
    assert "  ok       refreshed (changed), 5 rows, " in space.cli("history total").stdout

    space.at("10 10:00")
    space.query("DELETE `~.src` WHERE n != 1")
    assert "  warning     The assertion " in told(space, "total")
    space.cli("run")
    text = told(space, "total")
    assert text.startswith("total: in doubt\n")
    assert "bqtools run total --rebuild\n" in text

    space.at("10 11:00")
    space.query("INSERT `~.src` VALUES (2), (3), (4), (-5)")
    deploy("fail")
    space.cli("run", exit_code=1)
    text = told(space, "total")
    assert text.startswith("total: failing\n")
    assert text.count("problem     The assertion ") == 1
    assert "The last run failed" not in text
    assert "returned 1 row" in space.cli("doctor total", exit_code=1).stdout


def test_a_table_that_waits_for_the_budget_and_a_view_with_assertions(space):
    budget = {"execution_options": {"max_rebuild_gb": 0}}
    staged = undated("view", "staged", assertions=["positive.sql"], schedule="every 1 hours")
    space.deploy(SQL, staged=staged, total=undated("table", "total", **budget))
    space.cli("run")
    space.at("10 08:30")
    space.query("INSERT `~.src` VALUES (5)")

    text = told(space, exit_code=0)
    assert "  pending     a check (changed)\n" in text
    assert "total: ok, with 1 warning\n" in text
    assert "  pending     a refresh (over today's budget)\n" in text

    space.query("INSERT `~.src` VALUES (-6)")
    space.cli("run staged", exit_code=1)
    assert told(space, "total").startswith("total: stale\n  upstream    staged is failing.\n")
