from datetime import UTC, date, datetime

import pytest
from google.api_core.exceptions import BadRequest, NotFound
from google.cloud import bigquery

DAYS = """
    CREATE TABLE t (d DATE, s STRING) PARTITION BY d;
    INSERT t VALUES ('2024-01-01', 'a'), ('2024-01-02', 'bb'), (NULL, NULL);
"""
PARTITIONS = "SELECT partition_id, {} FROM INFORMATION_SCHEMA.PARTITIONS WHERE table_name = 't' ORDER BY 1"


def test_a_wildcard_has_the_newest_schema_and_matches_fields_by_name(run):
    assert run("""
        CREATE TABLE e_2 AS SELECT 1 AS x, STRUCT(5 AS a) AS s, 'gone' AS old FROM UNNEST([1, 2]);
        CREATE TABLE e_1 AS SELECT STRUCT('b' AS b, 6 AS a) AS s, 2 AS x, 'new' AS y;
        SELECT t.*, _TABLE_SUFFIX FROM `e_*` AS t ORDER BY x
    """) == [({"b": None, "a": 5}, 1, None, "2")] * 2 + [({"b": "b", "a": 6}, 2, "new", "1")]


def test_a_type_clash_matters_only_in_shards_that_are_read(run):
    run("CREATE TABLE e_1 AS SELECT 'a' AS x; CREATE TABLE e_2 AS SELECT 2 AS x")
    assert run("SELECT * FROM `e_*` WHERE _TABLE_SUFFIX > '1'") == [(2,)]
    with pytest.raises(BadRequest, match="Cannot read field x of type STRING as INT64"):
        run("SELECT * FROM `e_*`")


def test_table_functions_and_views_see_new_shards(run):
    run("""
        CREATE TABLE e_1 AS SELECT 1 AS x;
        CREATE TABLE FUNCTION f(low STRING) AS
          WITH w AS (SELECT * FROM `{d}.e_*` WHERE _TABLE_SUFFIX >= low) SELECT * FROM w;
        CREATE VIEW v AS SELECT * FROM `{d}.e_*`;
    """)
    query = "SELECT (SELECT SUM(x) FROM f('2')), (SELECT SUM(x) FROM v), TYPEOF((SELECT ANY_VALUE(r) FROM f('9') AS r))"
    assert run(query) == [(None, 1, "STRUCT<x INT64>")]
    run("CREATE TABLE e_2 AS SELECT 2 AS x, 'a' AS y")
    assert run(query) == [(2, 3, "STRUCT<x INT64, y STRING>")]


def test_dml_modifies_only_the_partitions_that_it_writes(run):
    run(DAYS)
    assert run(PARTITIONS.format("total_rows, total_logical_bytes")) == [
        ("20240101", 1, 11),
        ("20240102", 1, 12),
        ("__NULL__", 1, 0),
    ]
    assert run("SELECT row_count, size_bytes FROM __TABLES__") == [(3, 23)]
    before = dict(run(PARTITIONS.format("last_modified_time")))
    run("UPDATE t SET s = s WHERE d = '2024-01-02'")
    assert [key for key, time in run(PARTITIONS.format("last_modified_time")) if time > before[key]] == ["20240102"]


def test_integer_ranges_partition_a_table(run):
    run("CREATE TABLE t PARTITION BY RANGE_BUCKET(n, GENERATE_ARRAY(0, 100, 10)) AS SELECT * FROM UNNEST([5, 500]) n")
    assert run(PARTITIONS.format("total_rows")) == [("0", 1), ("__UNPARTITIONED__", 1)]


def test_a_load_job_modifies_the_partitions_that_it_adds_to(run):
    run(DAYS)
    before = dict(run(PARTITIONS.format("last_modified_time")))
    run.client.load_table_from_json([{"d": "2024-01-01", "s": "c"}], f"{run.dataset}.t").result()
    assert [key for key, time in run(PARTITIONS.format("last_modified_time")) if time > before[key]] == ["20240101"]


def test_the_clock_gives_ingestion_time_and_expires_partitions_and_tables(run, engine):
    engine.set_clock(datetime(2024, 3, 1, 23, 30, tzinfo=UTC))
    assert run("SELECT CURRENT_DATE(), CURRENT_DATE('Asia/Tokyo')") == [(date(2024, 3, 1), date(2024, 3, 2))]
    run("""
        ALTER SCHEMA `{d}` SET OPTIONS (default_table_expiration_days = 1);
        CREATE TABLE brief (x INT64) OPTIONS (expiration_timestamp = NULL);
        CREATE TABLE t (x INT64) PARTITION BY TIMESTAMP_TRUNC(_PARTITIONTIME, HOUR)
          OPTIONS (partition_expiration_days = 1);
        ALTER TABLE t SET OPTIONS (expiration_timestamp = NULL);
        INSERT t (x) VALUES (1);
    """)
    assert run(PARTITIONS.format("total_rows")) == [("2024030123", 1)]
    assert run("SELECT * FROM t") == [(1,)]
    engine.set_clock(datetime(2024, 3, 3, 0, 1, tzinfo=UTC))
    assert run("SELECT * FROM t") == []
    with pytest.raises(NotFound):
        run("SELECT * FROM brief")


def test_each_hourly_partition_expires_on_its_own(run, engine):
    engine.set_clock(datetime(2024, 3, 1, 12))
    run("""
        CREATE TABLE t PARTITION BY TIMESTAMP_TRUNC(moment, HOUR) OPTIONS (partition_expiration_days = 1)
        AS SELECT moment FROM UNNEST([TIMESTAMP '2024-03-01 09:30:00', '2024-03-01 10:30:00']) AS moment
    """)
    engine.set_clock(datetime(2024, 3, 2, 10, 15))
    assert run(PARTITIONS.format("total_rows")) == [("2024030110", 1)]


@pytest.mark.parametrize("rows", ["", "AS SELECT 1, [STRUCT(STRUCT(2))]"])
def test_descriptions_survive_a_table_made_from_its_own_ddl(run, rows):
    [(ddl,)] = run(f"""
        CREATE TABLE t (
          `order` INT64,
          l ARRAY<STRUCT<s STRUCT<n INT64 OPTIONS (description = 'A "né"\\n\\\\')> OPTIONS (description = 'B')>>
            OPTIONS (description = 'C')
        ) {rows};
        ALTER TABLE t ALTER COLUMN `order` SET OPTIONS (description = 'D');
        ALTER TABLE t ALTER COLUMN l SET OPTIONS (description = 'E');
        SELECT ddl FROM INFORMATION_SCHEMA.TABLES
    """)
    assert run(f"""
        DROP TABLE t;
        {ddl}
        SELECT field_path, description FROM INFORMATION_SCHEMA.COLUMN_FIELD_PATHS ORDER BY 1
    """) == [("l", "E"), ("l.s", "B"), ("l.s.n", 'A "né"\n\\'), ("order", "D")]


def test_a_table_stores_structs_by_position_and_no_null_array(run):
    assert run("""
        CREATE TABLE t (s STRUCT<a INT64, b INT64, l ARRAY<INT64>>, l ARRAY<STRING>);
        INSERT t SELECT STRUCT(1 AS b, 2 AS a, NULL AS l), NULL;
        SELECT s.a, s.l IS NULL, l IS NULL FROM t
    """) == [(1, False, False)]


def test_ddl_keeps_layout_options_and_descriptions(run):
    assert run("""
        CREATE TABLE a PARTITION BY DATE_TRUNC(d, MONTH) CLUSTER BY d AS SELECT DATE '2024-01-01' AS d;
        CREATE TABLE b COPY a;
        ALTER TABLE b SET OPTIONS (labels = [('old', 'x')]);
        ALTER TABLE b SET OPTIONS (labels = [('new', 'y')]);
        ALTER TABLE b ADD COLUMN s STRUCT<n INT64 OPTIONS (description = 'Nested')>;
        ALTER TABLE b RENAME TO t;
        SELECT REGEXP_EXTRACT(ddl, r'(?s)PARTITION.*'), description
        FROM INFORMATION_SCHEMA.TABLES JOIN INFORMATION_SCHEMA.COLUMN_FIELD_PATHS USING (table_name)
        WHERE field_path = 's.n'
    """) == [('PARTITION BY DATE_TRUNC(d, MONTH)\nCLUSTER BY d\nOPTIONS(\n  labels=[STRUCT("new", "y")]\n);', "Nested")]


def test_one_statement_alters_several_columns(run):
    assert run("""
        CREATE TABLE t (a INT64 NOT NULL, b INT64, c INT64 OPTIONS (description = 'Old'));
        ALTER TABLE t ALTER COLUMN a SET OPTIONS (description = 'A'), ALTER COLUMN c SET OPTIONS (description = NULL),
          ALTER COLUMN a DROP NOT NULL, ALTER COLUMN b SET OPTIONS (description = 'B');
        INSERT t (b) VALUES (1);
        SELECT description FROM INFORMATION_SCHEMA.COLUMN_FIELD_PATHS ORDER BY column_name
    """) == [("A",), ("B",), (None,)]


def test_the_api_adds_a_nested_field(run):
    run("CREATE TABLE t AS SELECT STRUCT(1 AS a) AS s")
    table = run.client.get_table(f"{run.dataset}.t")
    table.schema = [bigquery.SchemaField("s", "RECORD", fields=[bigquery.SchemaField(name, "INT64") for name in "ab"])]
    run.client.update_table(table, ["schema"])
    assert [row["s"] for row in run.client.list_rows(table)] == [{"a": 1, "b": None}]


def test_export_and_load_use_local_files_for_cloud_storage(run, engine):
    assert run("""
        EXPORT DATA OPTIONS (uri = 'gs://bucket/{d}/*.json', format = 'JSON') AS SELECT 1 AS x;
        LOAD DATA INTO t (x INT64) FROM FILES (format = 'JSON', uris = ['gs://bucket/{d}/*.json']);
        SELECT x FROM t
    """) == [(1,)]
    assert len(list(engine.storage_path(f"gs://bucket/{run.dataset}").iterdir())) == 1


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("CREATE OR REPLACE TABLE t AS SELECT 1 AS x", "different partitioning"),
        ("CREATE OR REPLACE TABLE t (d DATE) PARTITION BY d CLUSTER BY d", "different partitioning"),
        ("CREATE VIEW t_view AS SELECT 1 AS x; SELECT * FROM `t*`", "Views cannot be queried"),
        ("CREATE TABLE t_plain (d DATE); SELECT * FROM `t*`", "incompatible partitioning"),
        ("ALTER TABLE t ADD PRIMARY KEY (d) NOT ENFORCED; ALTER TABLE t RENAME TO u", "primary key"),
        ("CREATE TABLE u (x INT64 PRIMARY KEY NOT ENFORCED); ALTER TABLE u RENAME TO v", "primary key"),
        ("CREATE TABLE u AS SELECT 1", "must be named"),
        ("CREATE TABLE u PARTITION BY s AS SELECT 'a' AS s", "PARTITION BY needs"),
        ("CREATE TABLE u AS SELECT [1, NULL] AS l", "null element"),
        ("ALTER TABLE t SET OPTIONS (require_partition_filter = TRUE); DELETE t WHERE TRUE", "without a filter"),
        (
            "CREATE ROW ACCESS POLICY p ON t GRANT TO ('allUsers') FILTER USING (TRUE);"
            "SELECT * FROM t TABLESAMPLE SYSTEM (1 PERCENT)",
            "row access policies",
        ),
    ],
)
def test_refusals(run, script, message):
    with pytest.raises(BadRequest, match=message):
        run(f"CREATE TABLE t (d DATE) PARTITION BY d; {script}")


def test_statements_that_differ_in_a_table_s_name_each_read_their_own(run):
    run("CREATE TABLE one AS SELECT 1 AS n; CREATE TABLE two AS SELECT 2 AS n; CREATE TABLE six AS SELECT 6 AS n")
    run("CREATE FUNCTION first_n() AS ((SELECT n FROM `{d}.one`))")
    pair = "SELECT a.n, b.n FROM `{{d}}.{}` AS a, `{{d}}.{}` AS b"
    assert [run(pair.format(*names)) for names in (("one", "two"), ("two", "one"))] == [[(1, 2)], [(2, 1)]]
    beside = "SELECT n, `{{d}}.first_n`() FROM `{{d}}.{}`"
    assert [run(beside.format(name)) for name in ("one", "two", "six")] == [[(1, 1)], [(2, 1)], [(6, 1)]]
    quoted = "SELECT n, ' `{{d}}.{0}`' LIKE '%two`' FROM `{{d}}.{0}`"
    assert [run(quoted.format(name)) for name in ("one", "two")] == [[(1, False)], [(2, True)]]
