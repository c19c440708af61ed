"""What a table's successor takes over: rows, fields that have values, descriptions and grants."""

from datetime import UTC, datetime

import pytest
from google.api_core.exceptions import BadRequest

from tests.support.flows import observing, statements
from tests.support.schemas import Tables

REQUIRE_FILTER = "OPTIONS (require_partition_filter = TRUE)"


@pytest.fixture
def tables(bq):
    return Tables(bq)


def test_rows_outside_the_replaced_dates_are_copied_by_name(tables):
    tables.create(
        {1: "1 AS a, 2 AS b", 2: "3, 4", 3: "5, 6", 4: "7, 8", None: "9, 10"}, f"PARTITION BY day {REQUIRE_FILTER}"
    )
    tables.define({2: "0 AS b, 'new' AS c, '0' AS a"}).succeed(2, 4)
    assert tables.read(tables.new) == {
        1: {"a": "1", "b": 2, "c": None},
        2: {"a": "0", "b": 0, "c": "new"},
        3: {"a": "5", "b": 6, "c": None},
        None: {"a": "9", "b": 10, "c": None},
    }
    assert tables.bq.client.get_table(tables.new).require_partition_filter

    tables.succeed(2, keeps=[3])
    assert set(tables.read(tables.new)) == {2, 3}
    tables.succeed(2, keeps=[])
    assert set(tables.read(tables.new)) == {2}


def test_what_the_transform_drops_stays_only_if_kept_dates_have_values_in_it(tables):
    tables.create(
        {
            1: """1 AS full_column, NULL AS empty_column, STRUCT(NULL AS x, ['y'] AS y) AS gone, [
                STRUCT([STRUCT(NULL AS empty, NULL AS old, 1 AS k), (NULL, 5, 2)] AS params, 3 AS id)] AS items""",
            2: "2, 2, (2, ['z']), [([(2, 2, 2)], 2)]",
        }
    )
    tables.define({2: "[STRUCT('4' AS id, [STRUCT(7 AS k, TRUE AS added)] AS params)] AS items"}).succeed(2)
    params = [{"k": 1, "added": None, "old": None}, {"k": 2, "added": None, "old": 5}]
    assert tables.read(tables.new) == {
        1: {"items": [{"id": "3", "params": params}], "full_column": 1, "gone": {"y": ["y"]}},
        2: {
            "items": [{"id": "4", "params": [{"k": 7, "added": True, "old": None}]}],
            "full_column": None,
            "gone": None,
        },
    }


@pytest.mark.parametrize(
    ("old", "new", "converted"),
    [
        ("1234.25", "1", 1234),
        ("'secret'", "1", None),
        ("'01234'", "1", 1234),
        ("1234", "TRUE", True),
        ("['1', 'secret', '2']", "[1]", [1, 2]),
        ("[STRUCT(1234.25 AS x)]", "[STRUCT(1 AS x)]", [{"x": 1234}]),
        ("STRUCT('secret' AS x)", "'a'", None),
        ("STRUCT(1234 AS x)", "[STRUCT(1 AS x)]", []),
        ("1234", "DATE '2024-01-01'", None),
    ],
)
def test_a_conversion_that_alters_values_needs_leave(tables, old, new, converted):
    tables.create({1: f"{old} AS v", 2: "NULL", 3: old}).define({3: f"{new} AS v"})
    with pytest.raises(BadRequest, match=r"Changing v\S* from .*\(2024-01-01\).*allow_history_loss") as refusal:
        tables.succeed(3)
    reason = refusal.value.errors[0]["message"].replace(tables.old, "")
    assert ("secret" in reason, "1234" in reason, tables.names()) == (False, False, ["bqtools_state_old", "old"])
    tables.succeed(3, allows_loss=True)
    assert tables.read(tables.new)[1] == {"v": converted}


def test_conversions_that_lose_nothing_go_through(tables):
    tables.create(
        {1: "2.0 AS f, ['7'] AS list, DATE '2024-05-06' AS d, STRUCT(NULL AS x) AS s", 2: "2.5, ['x'], NULL, STRUCT(1)"}
    )
    tables.define({2: "1 AS f, [1] AS list, CURRENT_TIMESTAMP() AS d, 'text' AS s"}).succeed(2)
    assert tables.read(tables.new)[1] == {"f": 2, "list": [7], "d": datetime(2024, 5, 6, tzinfo=UTC), "s": None}


@pytest.mark.parametrize(
    ("old_type", "partitioning", "new_type"),
    [
        ("TIMESTAMP", f"PARTITION BY DATE(day) {REQUIRE_FILTER}", "DATETIME"),
        ("DATETIME", f"PARTITION BY DATETIME_TRUNC(day, MONTH) {REQUIRE_FILTER}", "TIMESTAMP"),
        ("TIMESTAMP", f"PARTITION BY DATE_TRUNC(other, MONTH) {REQUIRE_FILTER}", "TIMESTAMP"),
        ("DATETIME", "PARTITION BY RANGE_BUCKET(n, GENERATE_ARRAY(0, 10, 1))", "DATETIME"),
        ("DATETIME", "", "DATETIME"),
    ],
)
def test_days_are_told_apart_in_any_old_layout(tables, old_type, partitioning, new_type):
    tables.create(
        f"""SELECT CAST(moment AS {old_type}) AS day, DATE '2020-01-01' AS other, n
        FROM UNNEST(['2024-01-01 23:59:59', '2024-01-02 00:00:00', '2024-01-02 23:59:59', '2024-01-03 00:00:00'])
          AS moment WITH OFFSET AS n""",
        partitioning,
    )
    tables.define(f"SELECT {new_type} '2024-01-02 12:00:00' AS day, 9 AS n")
    tables.succeed(2, options={"partition_expression": "DATE(day)"})
    assert {number: row["n"] for number, row in tables.read(tables.new).items()} == {1: 0, 2: 9, 3: 3}


def test_a_partition_column_that_loses_its_time_needs_leave_and_keeps_its_utc_day(tables):
    tables.create("SELECT TIMESTAMP '2024-01-01 23:30:00+00' AS day, 1 AS n", "PARTITION BY DATE(day)")
    with pytest.raises(BadRequest, match="Changing day from TIMESTAMP to DATE"):
        tables.define({2: "2 AS n"}).succeed(2)
    tables.bq.query(f"SET @@time_zone = 'Asia/Tokyo'; BEGIN {tables.succeed_sql(2, allows_loss=True)} END")
    assert tables.read(tables.new) == {1: {"n": 1}, 2: {"n": 2}}


def test_a_table_partitioned_by_ingestion_time_is_dated_by_its_column(tables):
    tables.bq.query(f"""
        CREATE TABLE `{tables.old}` (day DATE, n INT64) PARTITION BY _PARTITIONDATE {REQUIRE_FILTER};
        INSERT INTO `{tables.old}` (day, n) VALUES (DATE '2024-01-01', 1), (DATE '2024-01-02', 1)""")
    tables.define({2: "2 AS n"}).succeed(2)
    assert tables.read(tables.new) == {1: {"n": 1}, 2: {"n": 2}}


def test_a_default_expiry_does_not_eat_the_copied_dates(tables):
    tables.create({1: "1 AS n"}).define({2: "'2' AS n"})
    tables.bq.query(f"ALTER SCHEMA `{tables.bq.dataset}` SET OPTIONS (default_partition_expiration_days = 1)")
    tables.succeed(2)
    assert tables.read(tables.new) == {1: {"n": "1"}, 2: {"n": "2"}}


def test_another_partition_column_is_refused_while_there_are_rows_to_keep(tables):
    tables.create({1: "DATE '2024-01-02' AS shipped", 2: "DATE '2024-01-03'"}).define(
        {2: "DATE '2024-01-03' AS shipped"}
    )
    options = {"partition_expression": "shipped"}
    with pytest.raises(BadRequest, match=r"partitioned on day .*\(2024-01-01\).*doubled or lost.*allow_history_loss"):
        tables.succeed(2, options=options)
    tables.succeed(1, 2, options=options)
    assert set(tables.read(tables.new)) == {2}


@pytest.mark.slow
def test_a_statement_copies_at_most_4000_partitions(tables, engine):
    tables.create("SELECT day, 1 AS n FROM UNNEST(GENERATE_DATE_ARRAY('2000-01-01', '2007-12-31')) AS day")
    tables.bq.query(f"INSERT INTO `{tables.old}` SELECT DATE_ADD(day, INTERVAL 2922 DAY), n FROM `{tables.old}`")
    with statements(engine) as seen:
        tables.define({1: "'1' AS n"}).succeed(1)
    copies = [step.text for step in seen if step.text.startswith("INSERT") and tables.old in step.text]
    counts = [tables.bq.value(f"SELECT COUNT(*) FROM ({text[text.index('SELECT') :]})") for text in copies]
    assert (sorted(counts), len(tables.read(tables.new))) == ([1844, 4000], 5845)


@pytest.mark.billed
def test_only_kept_partitions_are_read(tables):
    def bytes_read(rows_on_the_replaced_date):
        tables.create(
            f"""SELECT DATE '2024-01-01' AS day, 1 AS n, 'x' AS gone UNION ALL
            SELECT DATE '2024-01-02', n, 'y' FROM UNNEST(GENERATE_ARRAY(1, {rows_on_the_replaced_date})) AS n"""
        )
        return tables.define({2: "'1' AS n"}).succeed(2).total_bytes_processed

    # The lease's row varies by a few bytes. The 1,000 rows would add thousands.
    assert 0 < bytes_read(1) == pytest.approx(bytes_read(1000), abs=100)


def test_descriptions_survive_and_the_table_options_win(tables):
    tables.bq.query(f"""CREATE TABLE `{tables.old}` (
        day DATE OPTIONS (description = 'old day'),
        n INT64 OPTIONS (description = "it's 100%s\\n\\"PRIMARY KEY (n)\\""),
        s ARRAY<STRUCT<a INT64 OPTIONS (description = 'inner'), b INT64 OPTIONS (description = 'kept')>>
          OPTIONS (description = 'outer')
        ) PARTITION BY day;
        INSERT INTO `{tables.old}` VALUES (DATE '2024-01-01', 1, [(1, 2)])""")
    tables.define({2: "'1' AS N, [STRUCT(1 AS a)] AS s"}).succeed(2, options={"column_descriptions": {"day": "new"}})
    schema = tables.bq.client.get_table(tables.new).schema
    described = [field.description for field in (*schema, *schema[2].fields)]
    assert described == ["new", 'it\'s 100%s\n"PRIMARY KEY (n)"', "outer", "inner", "kept"]


@pytest.fixture
def granted(tables):
    tables.create({1: "1 AS n, 2 AS gone"}).define({2: "'1' AS n"})
    tables.bq.query(f"""
        GRANT `roles/bigquery.dataViewer` ON TABLE `{tables.old}` TO "user:o'neil@example.com", "group:g@example.com";
        GRANT `roles/bigquery.dataEditor` ON TABLE `{tables.old}` TO "user:b@example.com" """)
    return tables


def test_grants_are_copied(granted, engine):
    granted.succeed(2)
    assert {one["role"]: set(one["members"]) for one in granted.bq.client.get_iam_policy(granted.new).bindings} == {
        "roles/bigquery.dataViewer": {"user:o'neil@example.com", "group:g@example.com"},
        "roles/bigquery.dataEditor": {"user:b@example.com"},
    }


@pytest.mark.parametrize(("denied", "permission"), [("OBJECT_PRIVILEGES", "getIamPolicy"), ("GRANT ", "setIamPolicy")])
def test_grants_that_cannot_be_copied_refuse_the_swap_before_rows_are_read(granted, engine, denied, permission):
    def deny(step):
        if step.text.startswith(("SELECT", "GRANT")) and denied in step.text:
            raise RuntimeError("Access Denied")

    with (
        statements(engine) as seen,
        observing(engine, deny),
        pytest.raises(BadRequest, match=f"grants.*bigquery.tables.{permission}.*Access Denied"),
    ):
        granted.succeed(2)
    reads = [step.text for step in seen if f"FROM `{granted.old}`" in step.text and "TABLESAMPLE" not in step.text]
    assert (reads, granted.names()) == ([], ["bqtools_state_old", "old"])


def test_a_primary_key_is_refused_with_the_fix(tables):
    tables.bq.query(f"CREATE TABLE `{tables.old}` (day DATE, n INT64, PRIMARY KEY (n) NOT ENFORCED) PARTITION BY day")
    with pytest.raises(BadRequest, match=f"ALTER TABLE `{tables.old}` DROP PRIMARY KEY"):
        tables.define({2: "'1' AS n"}).succeed(2)
    tables.bq.query(f"ALTER TABLE `{tables.old}` DROP PRIMARY KEY")
    tables.succeed(2)
    assert tables.read(tables.new) == {2: {"n": "1"}}


@pytest.mark.slow
def test_a_schema_the_size_of_the_ga4_export(tables):
    def columns(fields):
        values = ", ".join(f"{number} AS f{number}" for number in fields)
        structs = [f"STRUCT({values}) AS c{number}" for number in range(28)]
        return ", ".join([*structs, f"[STRUCT({values}, [STRUCT({values})] AS params)] AS items"])

    tables.create({1: columns(range(9))}).define({2: columns(range(9, 0, -1))}).succeed(2)
    rows = tables.read(tables.new)
    for number, missing in [(1, "f9"), (2, "f0")]:
        values = {f"f{n}": n for n in range(10)} | {missing: None}
        assert rows[number] == {f"c{n}": values for n in range(28)} | {"items": [values | {"params": [values]}]}
