"""Built-in assertions and unions, deployed and run."""

import json

import pytest

pytestmark = pytest.mark.slow

BY_DAY = "SELECT * FROM {{ source }} AS s WHERE s.day BETWEEN start_date AND end_date"


def failing_days(result):
    """By assertion and level."""
    found = {}
    for finding in result["findings"]:
        if finding["code"].startswith("assertion"):
            name = finding["message"].split()[2].partition("_assert_")[2]
            days = [day for first, last in finding["ranges"] for day in range(int(first[-2:]), int(last[-2:]) + 1)]
            found.setdefault((name, finding["level"]), []).extend(days)
    return {key: sorted(days) for key, days in found.items()}


def test_assertions_give_each_date_its_own_verdict_however_dates_are_batched(space):
    space.query(
        """CREATE TABLE `~.raw` PARTITION BY day AS
        SELECT DATE(2026, 1, d) AS day, id, STRUCT(zip) AS address, status FROM UNNEST([
          STRUCT(1 AS d, 1 AS id, 'a' AS zip, "it's" AS status), (1, NULL, 'a', NULL), (1, NULL, 'b', '{{ x }}'),
          (2, 1, 'a', "it's"), (2, 1, 'b', "it's"),
          (3, 1, NULL, "it's"),
          (4, 1, 'a', 'other'),
          (5, 1, 'a', "it's")
        ])"""
    )
    sql = BY_DAY.replace("*", "day, id, address, status AS `order`")
    assertions = [
        {"unique": "id"},
        {"unique": ["id", "address.zip"]},
        {"not_null": ["day", "address.zip"]},
        {"accepted_values": {"order": ["it's", "{{ x }}", None], "id": [1]}, "on_failure": "warn"},
    ]
    flow = {
        "source": "~.raw",
        "transform": "t.sql",
        "assertions": assertions,
        "destination_table_options": {"require_partition_filter": True},
    }
    space.deploy({"t": sql}, whole=flow, daily={**flow, "execution_options": {"batch_days": 1}})

    for result in space.json("run", exit_code=1):
        assert failing_days(result) == {
            ("unique_id", "error"): [2],
            ("not_null_day_address_zip", "error"): [3],
            ("accepted_values_order_id", "warning"): [4],
        }
        days = space.query(f"SELECT DISTINCT EXTRACT(DAY FROM day) FROM `~.{result['flow']}` WHERE day > '2000-01-01'")
        assert sorted(days) == [(1,), (4,), (5,)]
    assert space.project.plan().changes == []


def test_assertions_follow_a_timestamp_column_prune_and_guard_a_swap(space, engine):
    for day in (1, 2, 3):
        space.shard(day, 0, 23)
    sql = (
        "SELECT TIMESTAMP_ADD(TIMESTAMP({{ bqtools.shard_date() }}), INTERVAL n HOUR) AS seen, %s AS n, "
        "DATE '2020-01-01' AS start_date FROM {{ source }} WHERE {{ bqtools.shard_filter() }}"
    )
    space.query("CREATE TABLE `~.orders` (seen TIMESTAMP, n INT64, start_date DATE) PARTITION BY DATE(seen)")
    flow = {"transform": "t.sql", "assertions": [{"unique": "n"}, {"not_null": "start_date"}]}
    space.deploy({"t": sql % "n"}, orders=flow)
    space.cli("run")

    space.shard(3, 23, 23)
    with engine.meter.record() as bills:
        [result] = space.json("run", exit_code=1)
    assert failing_days(result) == {("unique_n", "error"): [3]}
    checks = [bill for bill in bills if "_assert_" in bill.text and bill.parts(f"{space.dataset}.orders")]
    assert checks
    assert {part for bill in checks for part in bill.parts(f"{space.dataset}.orders")} == {"20260103"}

    swapping = {**flow, "destination_table_options": {"clustering_column_list": ["n"]}}
    space.deploy({"t": sql % "n"}, orders=swapping)
    [result] = space.json("run --mode full", exit_code=1)
    assert failing_days(result) == {("unique_n", "error"): [3]}
    assert space.client.get_table(f"{space.dataset}.orders").clustering_fields is None
    space.shard(3, 22, 23)
    space.cli("run --mode full")
    assert space.client.get_table(f"{space.dataset}.orders").clustering_fields == ["n"]


def test_plan_refuses_an_assertion_on_a_column_that_is_not_there(space):
    space.shard(1, 1)
    space.write(orders={"assertions": [{"not_null": "m"}]})
    assert "assertion assert_not_null_m is broken" in space.cli("plan", exit_code=1).output


def members(space, union=(), **sql):
    """Three flows over the tables `raw_a`, `raw_b` and `raw_c`, and their union."""
    files = {name: BY_DAY.replace("*", sql.get(name, "day, n")) for name in "abc"}
    template = {"for_each": list("abc"), "source": "~.raw_{{ each }}", "transform": "{{ each }}.sql"}
    template["destination"] = "~.m_{{ each }}"
    union = {"source": None, "transform": None, "union": {"flows": "m_*", "column": "site"}, **dict(union)}
    space.write(files, **{"m_{{ each }}": template, "both": union})


def add(space, site, *days):
    rows = ", ".join(f"(DATE '2026-01-{day:02}', {day})" for day in days)
    space.query(f"INSERT `~.raw_{site}` VALUES {rows}")


@pytest.fixture
def sites(space):
    for site in "abc":
        space.query(f"CREATE TABLE `~.raw_{site}` (day DATE, n INT64) PARTITION BY day")
    return space


def test_a_late_or_empty_member_holds_no_other_back(sites):
    space = sites

    def united():
        [result] = space.json("run both")
        assert (result["held_dates"], result["warnings"]) == ([], [])
        return space.query("SELECT site, n, extra FROM `~.both` ORDER BY 1, 2"), [day[-1] for day in result["dates"]]

    add(space, "b", 1, 2, 3)
    add(space, "c", 2)
    members(space, {"assertions": [{"unique": ["site", "n"]}]}, c="'x' AS extra, n, day")
    space.cli("deploy")
    space.cli("run m_b")
    b = [("b", 1, None), ("b", 2, None), ("b", 3, None)]
    assert united() == (b, ["1", "2", "3"])

    space.at("10 09:00")
    add(space, "a", 1)
    space.cli("run m_*")
    assert united() == ([("a", 1, None), *b, ("c", 2, "x")], ["1", "2"])

    # The first member's only rows are filtered out, and another member changes on the same date.
    space.at("10 10:00")
    members(space, {"assertions": [{"unique": ["site", "n"]}]}, c="'x' AS extra, n, day")
    (space.folder / "a.sql").write_text(f"{BY_DAY} AND n < 0")
    space.query("UPDATE `~.raw_b` SET n = 0 WHERE n = 1")
    add(space, "b", 4)
    space.cli("deploy")
    space.cli("run m_*")
    assert space.rows("m_a") == []
    assert united()[0] == [("b", 0, None), *b[1:], ("b", 4, None), ("c", 2, "x")]
    assert united()[1] == []
    assert space.project.plan().changes == []
    space.cli("status both --check")


@pytest.mark.parametrize(
    ("columns", "words"),
    [
        ({"c": "day, n / 2 AS n"}, "the column `n` is INT64 in ~.m_a, but FLOAT64 in ~.m_c"),
        (
            {"a": "day, STRUCT(n AS x, 1 AS y) AS s", "b": "day, STRUCT(1 AS y, n AS x) AS s"},
            "the column `s` is STRUCT",
        ),
        ({"b": "day AS other, n"}, "~.m_a on `day` and ~.m_b on `other`"),
        ({"b": "day, 'x' AS site"}, "~.m_b has a column `site` already"),
    ],
)
def test_members_that_do_not_fit_together_fail_the_plan(sites, columns, words):
    members(sites, **columns)
    assert words.replace("~", sites.dataset) in " ".join(sites.cli("plan", exit_code=1).output.split())


def test_a_member_with_a_column_called_start_date_is_cut_by_its_date(sites):
    add(sites, "b", 1, 2)
    members(sites, b="day, n, '2030-01-01' AS start_date")
    sites.cli("deploy")
    sites.cli("run")
    assert sites.rows("both") == [(1, 1), (2, 2)]


@pytest.mark.no_type_check  # The plan tries the union as it would be, which BigQuery refuses.
def test_a_member_that_is_deployed_alone_cannot_be_made_to_clash(sites):
    members(sites, b="day, n, '2030-01-01' AS start_date")
    sites.cli("deploy")
    members(sites, b="day, n, '2030-01-01' AS start_date", c="day, n, 1 AS start_date")
    assert "`start_date` is STRING" in json.dumps(sites.json("plan m_c", exit_code=1))


def test_a_table_a_view_and_a_running_total_take_assertions_and_unite(space):
    space.shard(1, 1)
    space.shard(2, 1)
    total = (
        "SELECT day, SUM(n) AS n FROM (SELECT day, n FROM {{ source }} WHERE {{ bqtools.in_range('day') }} UNION ALL "
        "SELECT day + 1, n FROM {{ destination }} WHERE day BETWEEN start_date - 1 AND end_date - 1) GROUP BY day"
    )
    unique = {"assertions": [{"unique": "n"}]}
    union = {"source": None, "transform": None, "union": {"flows": ["whole", "total"], "column": "part"}}
    space.deploy(
        {"total": total, "whole": "SELECT n FROM {{ ref('orders') }}"},
        orders=unique,
        total={"source": "orders", "transform": "total.sql", "previous_days": 1, **unique},
        whole={"kind": "table", "source": None, "transform": "whole.sql", **unique},
        both={"kind": "view", **union, "assertions": [{"accepted_values": {"n": [1]}, "on_failure": "warn"}]},
    )

    results = {result["flow"]: result for result in space.json("run", exit_code=1)}
    assert {name: list(failing_days(result)) for name, result in results.items()} == {
        "orders": [],
        "total": [],
        "whole": [("unique_n", "error")],
        "both": [("accepted_values_n", "warning")],
    }
    assert space.query("SELECT part, n FROM `~.both` ORDER BY 2") == [("total", 1), ("total", 2)]


@pytest.mark.parametrize("expression", ["DATE_TRUNC(day, MONTH)", "RANGE_BUCKET(n, GENERATE_ARRAY(0, 10, 5))"])
def test_an_assertion_sees_every_partition_of_a_table_that_requires_a_filter(space, expression):
    sql = "SELECT * FROM UNNEST([STRUCT(DATE '2026-01-01' AS day, 1 AS n, 'a' AS id), (NULL, NULL, 'a')])"
    layout = {"partition_expression": expression, "require_partition_filter": True}
    flow = {"kind": "table", "source": None, "assertions": [{"unique": "id"}], "destination_table_options": layout}
    space.deploy({"copy": sql}, ids=flow)
    assert "unique_id returned 1 row" in space.cli("run", exit_code=1).stderr


def test_a_union_takes_a_new_type_from_all_its_members_and_a_new_first_member(sites):
    add(sites, "a", 1)
    add(sites, "b", 2)
    members(sites)
    sites.cli("deploy")
    sites.cli("run")
    members(sites, {"union": {"flows": ["m_c", "m_b", "m_a"], "column": "site"}})
    assert "runs fail" not in sites.cli("deploy").output
    sites.cli("run")
    halves = dict.fromkeys("abc", "day, n / 2 AS n")
    members(sites, {"union": {"flows": ["m_c", "m_b", "m_a"], "column": "site"}}, **halves)
    assert "runs fail until `bqtools run both --mode full`" in sites.cli("deploy").output
    sites.cli("run --mode full")
    assert sites.rows("both") == [(1, 0.5), (2, 1.0)]


def test_a_table_that_reads_a_local_today_is_refreshed_when_that_day_begins(space):
    sql = "SELECT CURRENT_DATE('America/Los_Angeles') AS day, 1 AS n"
    space.at("14 00:30")
    space.deploy({"copy": sql}, today={"kind": "table", "source": None})
    space.cli("run")
    space.at("14 12:00")
    space.cli("run")
    assert space.rows("today") == [(14, 1)]
