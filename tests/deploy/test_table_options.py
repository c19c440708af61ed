"""A deploy applies the options that need no rebuild, and is careful with expiry."""

import pytest

pytestmark = pytest.mark.slow
BY_ID = (
    "CREATE TABLE FUNCTION `~.f`(start_date DATE, end_date DATE) AS "
    "SELECT day, n FROM `~.src` WHERE day BETWEEN start_date AND end_date"
)
SQL = {"copy": "SELECT day, n FROM {{ source }} WHERE day BETWEEN start_date AND end_date"}


@pytest.fixture(autouse=True)
def source(space):
    space.query(
        "CREATE TABLE `~.src` PARTITION BY day AS "
        "SELECT DATE(2026, 1, n) AS day, n FROM UNNEST([1, 2, 9]) AS n; " + BY_ID
    )


def plan(space, transform="copy.sql", **options):
    space.write(SQL, orders={"source": "~.src", "transform": transform, "destination_table_options": options})
    return space.project.plan()


def live(space):
    return space.client.get_table(f"{space.dataset}.orders")


def days(space):
    return [day for day, _ in space.rows()]


@pytest.mark.parametrize("transform", ["copy.sql", "~.f"])
def test_options_are_set_and_removed_and_those_of_others_stay(space, transform):
    plan(space, transform).apply()
    space.query("ALTER TABLE `~.orders` SET OPTIONS (labels = [('theirs', 'x')], friendly_name = 'Theirs')")
    space.query("ALTER TABLE `~.orders` ALTER COLUMN day SET OPTIONS (description = 'Their day')")
    options = {"description": "Orders", "labels": {"team": "a"}, "column_descriptions": {"n": "A number"}}
    options |= {"require_partition_filter": True, "clustering_column_list": ["n"]}
    planned = plan(space, transform, **options)
    [change] = [change for change in planned.changes if change.kind == "table"]
    assert "+labels.team: a" in change.diff.splitlines()
    planned.apply()
    table = live(space)
    assert (table.description, table.labels) == ("Orders", {"team": "a", "theirs": "x"})
    assert ([column.description for column in table.schema], table.require_partition_filter) == (
        ["Their day", "A number"],
        True,
    )
    again = plan(space, transform, **options)
    assert (again.changes, again.notes) == (
        [],
        ["orders: its table is clustered by nothing, not by n, until `bqtools run orders --mode full`."],
    )

    plan(space, transform).apply()
    table = live(space)
    assert (table.description, table.labels, table.friendly_name) == (None, {"theirs": "x"}, "Theirs")
    assert [column.description for column in table.schema] == ["Their day", None]
    assert not table.require_partition_filter


def test_an_expiry_is_applied_only_by_the_deploy_that_brings_it_and_says_what_goes(space):
    plan(space).apply()
    space.cli("run")
    planned = plan(space, partition_expiration_days=8)
    assert planned.notes == ["orders: setting partition_expiration_days deletes 1 date at once (2026-01-01)."]
    planned.apply()
    assert days(space) == [2, 9]

    # As bqtools 0.1 left it: declared, not on the table, and with no record of the deploy.
    space.query("ALTER TABLE `~.orders` SET OPTIONS (partition_expiration_days = NULL)")
    space.query("DROP FUNCTION `~.bqtools_orders_owner`")
    for declared in (8, 3):
        [problem] = plan(space, partition_expiration_days=declared).problems
        assert f"SET OPTIONS (partition_expiration_days = {declared})" in problem
    assert "deletes 1 date at once (2026-01-02)" in problem
    plan(space).apply()
    assert days(space) == [2, 9]


@pytest.mark.parametrize(
    ("default", "key"),
    [
        ("default_partition_expiration_days", "partition_expiration_days"),
        ("default_table_expiration_days", "expiration_timestamp"),
    ],
)
def test_a_datasets_default_expiry_must_be_answered(space, default, key):
    space.query(f"ALTER SCHEMA `~` SET OPTIONS ({default} = 5)")
    [problem] = plan(space).problems
    assert f"`{key}: null`" in problem
    plan(space, **{key: None}).apply()
    space.cli("run")
    plan(space, clustering_column_list=["n"], **{key: None}).apply()
    space.cli("run --mode full")
    assert plan(space, clustering_column_list=["n"], **{key: None}).changes == []
    space.at("30 08:00")
    assert (days(space), live(space).clustering_fields) == ([1, 2, 9], ["n"])


def test_an_inherited_expiry_is_pointed_out_and_can_be_lifted(space):
    space.query("ALTER SCHEMA `~` SET OPTIONS (default_partition_expiration_days = 60)")
    space.query("CREATE TABLE `~.orders` (day DATE, n INT64) PARTITION BY day")
    planned = plan(space)
    assert "deletes its dates when they are 60 days old" in planned.notes[0]
    planned.apply()
    plan(space, partition_expiration_days=None).apply()
    assert live(space).time_partitioning.expiration_ms is None
