"""What a deploy or a first run would refuse, `plan` refuses first. What it cannot foresee is taken back."""

import secrets

import pytest
from google.api_core.exceptions import BadRequest, NotFound
from local_bigquery.errors import BigQueryError

from bqtools import BqtoolsError, Project

pytestmark = pytest.mark.slow
IN = "day BETWEEN start_date AND end_date"
FIXED = {"execution_mode": "date_range", "start_date": "2026-01-01", "end_date": "2026-01-01"}
TABLES = """
CREATE TABLE `~.src` PARTITION BY day AS SELECT DATE '2026-01-01' AS day, 1 AS n, 2 AS n_1;
CREATE TABLE `~.plain` AS SELECT * FROM `~.src`;
CREATE VIEW `~.seen` AS SELECT * FROM `~.src`;
CREATE TABLE `~.ranged` PARTITION BY RANGE_BUCKET(n, GENERATE_ARRAY(0, 9, 1)) AS SELECT * FROM `~.src`;
CREATE TABLE `~.texts` (day DATE, n STRING) PARTITION BY day;
CREATE TABLE `~.monthly` (day DATE, n INT64) PARTITION BY DATE_TRUNC(day, MONTH);
CREATE TABLE `~.narrow` (day DATE) PARTITION BY day
"""


def table(**options):
    return {"destination_table_options": options}


def execution(**options):
    return {"execution_options": options}


# The columns, the flow's keys, and what the refusal says. These rules stand in the library too.
SHARED = {
    "no_date": ("n", {}, "no_date: no_date.sql: it is unclear which column"),
    "two_dates": ("day, day AS other", {}, "columns are: day, other"),
    "month": (
        "day",
        table(partition_expression="DATE_TRUNC(day, MONTH)"),
        "month: bqtools.yaml: the table cannot",
    ),
    "by_number": ("day, n", table(partition_expression="n"), "cannot be partitioned by day on `n`"),
    "by_time": ("TIMESTAMP(day) AS moment", table(partition_expression="timestamp_trunc(`MOMENT`, day)"), None),
    "texts": ("day, n", {}, "does not fit: the transform changes the type of n"),
    "monthly": ("day, n", {}, "not partitioned by day"),
    "narrow": ("day, n", execution(on_schema_change="fail"), "does not fit: the transform adds n"),
    "no_source": ("day", {"source": "~.absent"}, "absent does not exist"),
    "no_shards": ("day", {"source": "~.absent_"}, "no table is named"),
    "viewed": ("day", {"source": "~.seen"}, "is a view"),
    "unpartitioned": ("day", execution(additional_sources=["~.plain"]), "plain is not partitioned by time"),
    "by_range": ("day", {"source": "~.ranged", **execution(**FIXED)}, "integer range"),
    "fixed": ("day", {"source": "~.plain", **execution(**FIXED)}, None),
    "backwards": ("day", execution(earliest_date="2026-02-01", latest_date="2026-01-01"), "Swap them"),
    "no_assertion": ("day", execution(assertions=["~.absent"]), "absent is broken"),
}
# BigQuery's own rules, and those that a first run does not reach.
OTHERS = {
    "no_cluster": ("day", table(clustering_column_list=["n"]), "names `n`, which the transform does not return"),
    "float_cluster": ("day, 1.5 AS x", table(clustering_column_list=["x"]), "cannot cluster on `x`"),
    "label": ("day", table(labels={"Team": "a"}), "refuses the label"),
    "twice": ("day, n, n", {"source": "~.narrow", "from": "(SELECT day, 1 AS n FROM `~.narrow`)"}, "`n` twice"),
    "suffixed": ("*", {}, None),
    "nameless": ("day, n + 1", {}, "column 2 of the transform has no name"),
    "reserved": ("day, n AS _table_n", {}, "keeps names such as"),
    "no_lookup": ("day", execution(lookups=["~.absent"]), "the lookup"),
    "no_key": ("day", execution(lookups=[{"table": "~.plain", "key": "n"}]), "the transform has no such column"),
    "settles_nothing": ("day", execution(settle_updates={"n": "1"}), "settle_updates sets `n`"),
    "settles_badly": ("day, n", execution(settle_updates={"n": "m"}), "settle_updates is broken"),
    "seen": ("day", {}, "is no plain table"),
    "past": ("day", table(expiration_timestamp="2020-01-01T00:00:00Z"), "in the past"),
}


def problems_of(space, cases):
    space.query(TABLES)
    sql = {name: f"SELECT {case[0]} FROM {case[1].get('from', '`~.src`')} WHERE {IN}" for name, case in cases.items()}
    flows = {
        name: {"source": "~.src", "transform": f"{name}.sql", **case[1], "from": None} for name, case in cases.items()
    }
    for name, (_, _, expected) in cases.items():
        space.write(sql, **{name: flows[name]})
        problems = space.project.plan().problems
        assert [expected in problem for problem in problems] == ([True] if expected else []), (name, problems)
        yield space.project.flow(name), problems


def test_plan_refuses_what_the_library_would_and_nothing_else(space):
    space.deploy()
    for flow, problems in problems_of(space, SHARED):
        space.query(flow.routines().transform.ddl)
        space.query(flow.routines().options.ddl)
        try:
            space.query(flow.call())
        except (BadRequest, NotFound):
            assert problems, flow.name
        else:
            assert not problems, flow.name


def test_plan_refuses_what_bigquery_would(space):
    space.deploy()
    assert len(list(problems_of(space, OTHERS))) == len(OTHERS)


def test_a_function_by_id_is_judged_with_the_options_that_it_carries(space):
    space.query(TABLES)
    space.query(
        "CREATE TABLE FUNCTION `~.f`(start_date DATE, end_date DATE) AS "
        f"SELECT day, day AS other FROM `~.src` WHERE {IN}"
    )
    space.write(orders={"source": "~.src", "transform": "~.f"})
    assert "unclear which column" in space.project.plan().problems[0]
    carry = """CREATE OR REPLACE FUNCTION `~.f_options`() AS (JSON '{"destination_table_options": {"%s": "day"}}')"""
    space.query(carry % "partition")
    assert "does not give valid options: destination_table_options.partition" in space.project.plan().problems[0]
    space.query(carry % "partition_expression")
    assert space.project.plan().problems == []


def test_a_first_run_over_its_budget_is_announced(space):
    space.shard(1, 1, 2, 3)
    for limit, is_over in ((2e-8, True), (3e-8, False)):
        space.write(orders=execution(max_source_gb=limit))
        assert any("over max_source_gb" in note for note in space.project.plan().notes) == is_over


def test_a_deploy_that_bigquery_refuses_halfway_takes_back_what_it_created(space, observe):
    space.query(TABLES)
    flows = {
        "good": {"source": "~.src", "destination": "~_new.good"},
        "landed": {"source": None, "transform": None, "files": {"url": "inbox/"}, "actions": []},
        "bad": {"source": "~_new.good"},
    }
    space.write({"copy": "SELECT day FROM {{ source }} WHERE " + IN}, **flows)

    def refuse(statement):
        if statement.kind == "ddl" and f"`{space.dataset}.bad`" in statement.text:
            raise BigQueryError("invalidQuery", "An organization policy forbids this table")

    observe(refuse)

    def contents():
        tables, routines = space.client.list_tables(space.dataset), space.client.list_routines(space.dataset)
        datasets = [dataset.dataset_id for dataset in space.client.list_datasets()]
        return datasets, [each.table_id for each in tables], list(routines)

    before = contents()
    project = Project.load(space.folder, dataset_prefix=f"l{secrets.token_hex(4)}_")
    with pytest.raises(BqtoolsError, match=r"(?s)Could not create .*\.bad: .*removed what it had created\.$"):
        project.deploy()
    assert contents() == before
