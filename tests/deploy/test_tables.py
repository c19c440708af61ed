"""Deploying `kind: table`, among dated flows and views."""

import pytest

from tests.deploy.kinds import DAILY, SOURCE, changed, columns, dated, view

pytestmark = pytest.mark.slow
NAMES = "SELECT day, n, label FROM `~.src`"
LABELLED = """SELECT s.day, s.n, names.label FROM {{ source }} AS s LEFT JOIN {{ ref('names') }} AS names USING (day, n)
    WHERE s.day BETWEEN start_date AND end_date"""


@pytest.fixture(autouse=True)
def source(space):
    space.query(SOURCE)


def table(name, **keys):
    return {"kind": "table", "source": None, "transform": f"{name}.sql", **keys}


def by(expression, **more):
    return {"destination_table_options": {"partition_expression": expression, **more}}


def problems(space):
    return {each.partition(":")[0]: each for each in space.project.plan().problems}


@pytest.mark.billed
def test_a_partitioned_table_is_a_lookup_and_what_was_built_while_it_was_empty_is_put_right(space):
    flows = {
        "orders": dated("labelled", "~.src"),
        "names": table("names", **by("day")),
        "ages": table("ages"),
        "copies": dated("daily", "~.names"),
    }
    ages = "SELECT label AS start_date, DATE_DIFF(CURRENT_DATE(), MIN(day), DAY) AS age FROM `~.names` GROUP BY label"
    space.write({"names": NAMES, "labelled": LABELLED, "ages": ages, "daily": DAILY}, **flows)
    plan = space.project.deploy()
    assert [(each.flow, each.bytes) for each in plan.estimates] == [("names", 57)]
    inputs = {each.flow: (each.sources, [lookup["table"] for lookup in each.lookups]) for each in plan.inputs}
    src, names = f"{space.dataset}.src", f"{space.dataset}.names"
    assert inputs == {"names": ([], [src]), "orders": ([src], [names]), "ages": ([], [names]), "copies": ([names], [])}
    assert space.project.plan().changes == []

    space.cli("run orders")
    assert space.query("SELECT DISTINCT label FROM `~.orders`") == [(None,)]
    space.cli("run")
    assert space.query("SELECT DISTINCT label FROM `~.orders`") == [("a",)]
    assert space.rows("copies") == [(1, 1), (2, 2), (3, 3)]
    space.at("11 08:00")
    assert [each["status"] for each in space.json("run names ages")] == ["idle", "ok"]
    assert space.query("SELECT * FROM `~.ages`") == [("a", 10)]


@pytest.mark.billed
def test_columns_are_followed_up_and_down_a_chain_of_tables_and_views(space):
    sql = {"names": "SELECT day, n FROM `~.src`", "all": "SELECT * FROM `~.names`", "top": "SELECT n FROM `~.all`"}
    flows = {"names": table("names"), "all": view("all"), "top": table("top")}
    space.deploy(sql, **flows)
    space.cli("run")

    space.write(sql | {"names": "SELECT day FROM `~.src`"}, **flows)
    assert "names no longer gives n, so the transform breaks" in space.cli("deploy names", exit_code=1).stderr

    space.write(sql | {"names": NAMES, "top": "SELECT n, label FROM `~.all`"}, **flows)
    plan = space.project.deploy()
    assert "names: after the edit, its next run refreshes the table, reading about 57 B (under $0.01)." in plan.notes
    assert list(columns(space, "all")) == ["day", "n", "label"]
    space.cli("run")
    assert space.query("SELECT * FROM `~.top` ORDER BY n") == [(1, "a"), (2, "a"), (3, "a")]
    assert space.project.plan().changes == []


def test_what_the_first_run_would_meet_is_refused_before_any_write(space):
    kept = {"execution_options": {"lookups": [{"table": "~.names", "on_change": "keep"}]}}
    flows = {
        "names": table("names", schedule="every day 05:30"),
        "as_of": dated("labelled", "~.src", schedule="every 1 hours", **kept),
        "by_range": table("names", **by("RANGE_BUCKET(n, GENERATE_ARRAY(0, 9, 1))")),
        "by_month": table("names", **by("DATE_TRUNC(day, MONTH)", partition_expiration_days=90)),
        "by_text": table("names", **by("label")),
        "expiring": table("names", destination_table_options={"partition_expiration_days": 9}),
        "described": dated("daily", "~.src", destination_table_options={"column_descriptions": {"m": "Many"}}),
        "undivided": dated("daily", "~.names"),
    }
    space.write({"names": NAMES, "labelled": LABELLED, "daily": DAILY}, **flows)
    found = problems(space)
    assert found.keys() == {"as_of", "by_text", "expiring", "described", "undivided"}
    assert "bqtools run names" in found["as_of"]
    assert "cannot be partitioned on `label`" in found["by_text"]
    assert "needs a table that is partitioned by time" in found["expiring"]
    assert "column_descriptions names `m`, which the transform does not return" in found["described"]
    assert "is not partitioned by time" in found["undivided"]


def test_a_flow_that_changes_its_kind_loses_no_rows(space):
    sql = {"daily": DAILY, "whole": "SELECT day, n FROM `~.src`"}
    space.deploy(sql, orders=dated("daily", "~.src"))
    space.cli("run")
    space.query("DELETE `~.src` WHERE n = 1")
    space.write(sql, orders=view("whole"))
    assert "is no view" in problems(space)["orders"]

    space.write(sql, orders=table("whole"))
    assert "has rows that no refresh wrote" in space.cli("deploy").stdout
    space.project.run()
    assert space.rows() == [(1, 1), (2, 2), (3, 3)]
    space.cli("run --rebuild")
    assert space.rows() == [(2, 2), (3, 3)]

    space.write(sql, orders=dated("daily", "~.src"))
    assert "was built as `kind: table`" in problems(space)["orders"]
    space.query("DROP TABLE `~.orders`")
    assert ("delete", "table", "bqtools_state_orders") in changed(space.project.deploy())
    space.cli("run")
    assert space.rows() == [(2, 2), (3, 3)]
