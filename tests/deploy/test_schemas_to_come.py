"""`plan` checks each flow against its upstream's columns as they will be."""

from datetime import date

import pytest

from bqtools import BqtoolsError

pytestmark = pytest.mark.slow
IN = "day BETWEEN start_date AND end_date"


def select(columns, table="{{ source }}"):
    return f"SELECT {columns} FROM {table} WHERE {IN}"


@pytest.fixture
def source(space):
    space.query(
        "CREATE TABLE `~.src` PARTITION BY day AS "
        "SELECT DATE '2026-01-01' AS day, 1 AS n, 'FI' AS country, STRUCT(1 AS a, 2 AS b) AS s"
    )
    return {"source": "~.src", "transform": "up.sql"}


def columns(space, table):
    return [column.name for column in space.client.get_table(f"{space.dataset}.{table}").schema]


def test_what_a_reader_uses_cannot_be_dropped_however_it_reads(space, source):
    everything = "day, n, country, s"
    space.deploy({"up": select(everything)}, up=source)
    space.query(f"CREATE VIEW `~.seen` AS SELECT day, country FROM {space.name}.up")
    space.query("CREATE TABLE FUNCTION `~.rows_of`(a DATE, b DATE) AS SELECT * FROM `~.up` WHERE day BETWEEN a AND b")
    space.query(
        "CREATE TABLE FUNCTION `~.by_hand`(start_date DATE, end_date DATE) AS "
        "SELECT day, country FROM `~.rows_of`(start_date, DATE_ADD(end_date, INTERVAL 0 DAY))"
    )
    sql = {
        "field": select("day, s.b"),
        "viewer": select("day, country", "`~.seen`"),
        "all": select("*"),
        "behind": select("day, country"),
        "total": select("day, SUM(n) AS n") + " GROUP BY day",
        "passing": select("day, n"),
        "known": select("*", "{{ destination }}") + " AND country IS NULL",
    }
    flows = {name: {"source": "~.up", "transform": f"{name}.sql"} for name in list(sql)[:-1]}
    flows["behind"]["source"] = "~.all"
    flows |= {"by_id": {"source": "~.up", "transform": "~.by_hand"}, "up": source | {"assertions": ["known.sql"]}}
    space.deploy(sql, **flows)

    def refused(returned, *selection):
        space.write({"up": select(returned)}, **flows)
        plan = space.project.plan(space.project.select(selection), check_unchanged=False)
        return {problem.split(": ")[1]: problem for problem in plan.problems}

    for selection in ([], ["up"]):
        problems = refused("day, n, s", *selection)
        assert problems.keys() == {"viewer.sql", "behind.sql", "bqtools.yaml", "known.sql"}
        assert "by_id: bqtools.yaml: up no longer gives country" in problems["bqtools.yaml"]
    assert refused("day, n, country, STRUCT(s.a) AS s").keys() == {"field.sql"}
    assert refused("day, CAST(n AS STRING) AS n, country, s").keys() == {"total.sql", "passing.sql", "all.sql"}
    with pytest.raises(BqtoolsError, match="Nothing was changed"):
        space.project.deploy()
    assert refused(f"{everything}, 1 AS more") == {}


def test_a_column_is_added_and_used_over_several_levels_in_one_deploy(space, source):
    flows = {
        "up": source,
        "mid": {"source": "~.up", "transform": "mid.sql"},
        "down": {"source": "~.mid", "transform": "down.sql"},
    }
    space.deploy({"up": select("day, n"), "mid": select("*"), "down": select("day")}, **flows)
    sql = {"up": select("day, n, country"), "down": select("day, LOWER(country) AS lower"), "new": select("day, lower")}
    sql["known"] = select("*", "{{ destination }}") + " AND country IS NULL"
    flows |= {"up": source | {"assertions": ["known.sql"]}, "new": {"source": "~.down", "transform": "new.sql"}}
    space.write(sql, **flows)
    plan = space.project.plan()
    assert (plan.problems, columns(space, "up")) == ([], ["day", "n"])
    day = date(2026, 1, 1)
    assert [edit.flow.name for edit in plan.edits] == ["up", "down"]
    assert [plan.edits[0].estimate(each, each) for each in (day, date(2026, 1, 2))] == [20, 0]
    space.cli("deploy")
    assert columns(space, "mid") == ["day", "n", "country"]
    assert space.project.plan().changes == []
    space.cli("run")
    assert space.query("SELECT * FROM `~.new`") == [(day, "fi")]

    space.write({"up": sql["up"] + " -- a remark\n AND TRUE"}, **flows)
    space.cli("deploy")
    space.write({"up": sql["up"] + " -- another\n AND TRUE"}, **flows)
    assert space.project.plan().edits == []


def test_a_deploy_that_died_before_adding_the_column_is_finished_by_the_next(space, source):
    flows = {"up": source, "down": {"source": "~.up", "transform": "down.sql"}}
    space.deploy({"up": select("day"), "down": select("day")}, **flows)
    space.write({"up": select("day, n"), "down": select("day, n")}, **flows)
    space.query(space.project.flow("up").routines().transform.ddl)
    space.cli("deploy")
    assert columns(space, "down") == ["day", "n"]


@pytest.mark.parametrize(
    ("policy", "returned", "used"),
    [
        ("fail", "s, n", "n"),
        ("ignore", "s, n", "n"),
        ("extend", "STRUCT(s.a, s.b, n) AS s", "s.n"),
    ],
)
def test_what_only_a_full_run_adds_cannot_be_used_yet(space, source, policy, returned, used):
    flows = {
        "up": source | {"execution_options": {"on_schema_change": policy}},
        "down": {"source": "~.up", "transform": "down.sql"},
    }
    space.deploy({"up": select("day, s"), "down": select("day")}, **flows)
    space.write({"up": select(f"day, {returned}"), "down": select(f"day, {used}")}, **flows)
    [problem] = space.project.plan().problems
    assert problem.startswith("down: down.sql:")
    assert f"gets the new {used} only with `bqtools run up --mode full`" in problem
    space.cli("deploy up")
    assert columns(space, "up") == ["day", "s"]
