"""A destination belongs to one project, which is told when a flow loses its schedule or its upstream."""

import re

import pytest

from bqtools import Project

pytestmark = pytest.mark.slow
READ = {"read": "SELECT * FROM {{ source }} WHERE day BETWEEN start_date AND end_date"}


@pytest.mark.parametrize("transform", ["copy.sql", "~.f"])
def test_the_first_named_project_owns_a_table_until_it_is_handed_over(space, transform):
    space.shard(1, 1)
    space.query(
        "CREATE TABLE FUNCTION `~.f`(start_date DATE, end_date DATE) AS "
        "SELECT PARSE_DATE('%Y%m%d', _TABLE_SUFFIX) AS day, n FROM `~.raw_*` "
        "WHERE _TABLE_SUFFIX BETWEEN FORMAT_DATE('%Y%m%d', start_date) AND FORMAT_DATE('%Y%m%d', end_date)"
    )
    space.deploy(orders={"transform": transform})
    space.query("DROP FUNCTION `~.bqtools_orders_owner`")

    def named(name):
        file = space.folder / "bqtools.yaml"
        file.write_text(re.sub(r'"name": [^,]+', '"name": ' + (f'"{name}"' if name else "null"), file.read_text()))
        return Project.load(file)

    named(None).deploy()
    assert [change.name for change in named("one").deploy().changes] == [f"{space.dataset}.bqtools_orders_owner"]
    space.write(orders={"transform": transform, "destination_table_options": {"clustering_column_list": ["n"]}})
    named("one").deploy()
    space.cli("run --mode full")
    for name in (None, "two"):
        [problem] = named(name).plan(check_unchanged=False).problems
        assert "belongs to the project `one`" in problem
    space.query(problem[problem.index("DROP FUNCTION") : -1])
    named("two").deploy()
    assert "belongs to the project `two`" in named("one").plan().problems[0]


def test_a_flow_that_loses_its_schedule_and_its_upstream_is_named(space):
    space.shard(1, 1)
    reader = {"source": "~.up", "transform": "read.sql"}
    space.deploy(READ, up={"schedule": "every 1 hours"}, reader=reader)
    assert space.project.plan().notes == []

    def losses(*selection):
        lines = space.cli("plan", *selection).stdout.splitlines()
        return [line.split(": ")[:2] for line in lines if "loses" in line]

    space.write(READ, up={"schedule": "every 1 hours", "destination": "~.renamed"}, reader=reader)
    assert losses() == [["reader", "it loses its upstream"], ["reader", "it loses its schedule"]]
    assert losses("reader") == [["reader", "it loses its upstream"]]
    space.write(READ, up={"schedule": "every 1 hours"}, reader=reader | {"schedule": False})
    assert losses() == [["reader", "it loses its schedule"]]
    space.deploy()
