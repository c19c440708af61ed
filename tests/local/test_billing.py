"""The billing model against sizes worked out here.

A number or a date is 8 bytes, a string 2 plus its UTF-8, and NULL none.
"""

import pytest

from bqtools.local.billing import Rules

MIB = 2**20
# Each shard has two rows.
N = 2 * 8
NAME = 2 + len("ää".encode())  # The second row's is NULL.
CITY = 2 * (2 + len("Oulu"))
ZIP = 2 * 8
KEYS = 3 * (2 + 1)
VALUES = 3 * 8
SHARD = N + NAME + CITY + ZIP + KEYS + VALUES
# Each of the three partitions has two rows of a date and a number.
COLUMN = 2 * 8


@pytest.fixture(scope="module")
def data(module_bq):
    bq = module_bq
    rows = """SELECT 1 AS n, 'ää' AS name, STRUCT('Oulu' AS city, 9 AS zip) AS geo, [STRUCT('a' AS k, 1 AS v)] AS params
        UNION ALL
        SELECT 2, NULL, STRUCT('Oulu' AS city, 9 AS zip), [STRUCT('a' AS k, 1 AS v), STRUCT('b' AS k, 2 AS v)]"""
    for suffix in ("20260101", "20260102", "20260103", "intraday_20260104"):
        bq.query(f"CREATE TABLE `{bq.id('e_' + suffix)}` AS {rows}")
    d = bq.dataset
    bq.query(
        f"""CREATE FUNCTION `{d}.param`(params ANY TYPE, wanted STRING)
          AS ((SELECT COUNT(*) FROM UNNEST(params) AS p WHERE p.k = wanted));
        CREATE FUNCTION `{d}.suffix`(day DATE) AS (FORMAT_DATE('%Y%m%d', day));
        CREATE TABLE FUNCTION `{d}.days`(lo DATE, hi DATE) AS (
          SELECT PARSE_DATE('%Y%m%d', _TABLE_SUFFIX) AS day, * FROM `{d}.e_*`
          WHERE _TABLE_SUFFIX BETWEEN `{d}.suffix`(lo) AND `{d}.suffix`(hi));
        CREATE TABLE `{d}.p` PARTITION BY day AS SELECT day, n FROM `{d}.days`('2026-01-01', '2026-01-03');
        CREATE VIEW `{d}.v` AS SELECT n, name FROM `{d}.e_20260101`"""
    )
    return bq


@pytest.fixture
def bill(engine, data):
    def run(sql, **params):
        with engine.meter.record() as bills:
            data.query(sql.format(d=data.dataset, one=f"`{data.id('e_20260101')}`"), **params)
        [bill] = bills
        return bill

    yield run
    engine.meter.scale = {}


@pytest.mark.parametrize(
    ("sql", "size"),
    [
        ("SELECT * FROM {one}", SHARD),
        ("SELECT * EXCEPT (params) REPLACE (0 AS geo) FROM {one}", N + NAME),
        ("SELECT COUNT(*) FROM {one}", 0),
        ("SELECT geo.city FROM {one} WHERE n > 1 ORDER BY name LIMIT 1", CITY + N + NAME),
        ("SELECT TO_JSON_STRING(geo) FROM {one}", CITY + ZIP),
        ("SELECT p.v FROM {one} AS e, UNNEST(e.params) AS p", VALUES),
        ("SELECT `{d}.param`(params, 'a') FROM {one}", KEYS),
        ("WITH unused AS (SELECT * FROM `{d}.p`), e AS (SELECT *, geo AS g FROM {one}) SELECT g.zip FROM e", ZIP),
        ("SELECT s.a FROM (SELECT STRUCT(n AS a, name AS b) AS s FROM {one})", N),
        ("SELECT first.zip FROM (SELECT ARRAY_AGG(geo ORDER BY n LIMIT 1)[OFFSET(0)] AS first FROM {one})", ZIP + N),
        ("SELECT n FROM (SELECT DISTINCT n, name FROM {one})", N + NAME),
        ("SELECT c FROM (SELECT name, COUNT(*) AS c, SUM(n) AS s FROM {one} GROUP BY 1)", NAME),
        ("SELECT n FROM (SELECT NULL AS n, NULL AS name UNION ALL SELECT n, name FROM {one})", N),
        ("SELECT n FROM (SELECT * FROM {one} FULL UNION ALL BY NAME SELECT NULL AS other)", N),
        ("SELECT name FROM `{d}.v`", NAME),
        ("SELECT a.name, b.geo.zip FROM {one} AS a JOIN {one} AS b USING (n)", NAME + ZIP + N),
    ],
)
def test_only_the_leaf_columns_in_use_are_read(bill, sql, size):
    assert bill(sql).processed() == size


@pytest.mark.parametrize(
    ("sql", "shards"),
    [
        ("SELECT n FROM `{d}.e_*` WHERE _TABLE_SUFFIX > '20260102' AND n > 0", "20260103 intraday_20260104"),
        ("SELECT n FROM `{d}.e_*` WHERE _TABLE_SUFFIX = '20260101' OR _TABLE_SUFFIX = @day", "20260101 20260103"),
        ("SELECT n FROM (SELECT *, RIGHT(_TABLE_SUFFIX, 2) AS dd FROM `{d}.e_*`) WHERE dd = '02'", "20260102"),
        ("SELECT n FROM `{d}.days`('2026-01-02', DATE_ADD(DATE '2026-01-02', INTERVAL 1 DAY))", "20260102 20260103"),
        ("DECLARE day DATE DEFAULT '2026-01-02'; SELECT n FROM `{d}.days`(day, day)", "20260102"),
        ("SELECT n FROM `{d}.days`('2026-01-02', '2026-01-01')", ""),
        ("SELECT n FROM `{d}.e_2*` WHERE _TABLE_SUFFIX = '0260101' OR n = 5", "0260101 0260102 0260103"),
        ("SELECT n FROM `{d}.e_2*` WHERE _TABLE_SUFFIX = (SELECT '0260101')", "0260101 0260102 0260103"),
        (
            "SELECT n FROM (SELECT _TABLE_SUFFIX AS s, SUM(n) OVER () AS n FROM `{d}.e_2*`) WHERE s = '0260101'",
            "0260101 0260102 0260103",
        ),
    ],
)
def test_only_constant_conditions_on_the_suffix_prune_shards(bill, sql, shards):
    priced = bill(sql, day="20260103")

    assert [scan.parts for scan in priced.scans] == [set(shards.split())]
    assert priced.processed() == N * len(shards.split())


@pytest.mark.parametrize(
    ("sql", "partitions"),
    [
        ("SELECT * FROM `{d}.p` WHERE day IN UNNEST([DATE '2026-01-01', DATE '2026-01-03'])", 2),
        ("SELECT * FROM `{d}.p` WHERE day = DATE '2026-01-01' + 1", 1),
        ("SELECT * FROM `{d}.p` WHERE day + 1 = '2026-01-02'", 3),
        ("SELECT * FROM `{d}.p` WHERE EXTRACT(DAY FROM day) = 1", 3),
        ("SELECT * FROM `{d}.p` WHERE EXTRACT(YEAR FROM day) = 1999", 0),
        ("SELECT * FROM `{d}.p` WHERE DATE_SUB(day, INTERVAL 1 DAY) = '2026-01-02'", 1),
        ("SELECT * FROM `{d}.p` WHERE DATE_DIFF(DATE '2026-01-03', day, DAY) < 2", 2),
        ("SELECT * FROM `{d}.p` WHERE DATE_TRUNC(day, MONTH) = '2026-02-01'", 0),
        ("SELECT * FROM `{d}.p` WHERE FORMAT_TIMESTAMP('%Y%m%d', TIMESTAMP(day)) = '20260102'", 1),
        ("SELECT * FROM `{d}.p` WHERE FORMAT_DATE('%F', day) = '2026-01-02'", 1),
        ("SELECT * FROM `{d}.p` WHERE FORMAT_DATE('%d', day) = '02'", 3),
        ("SELECT * FROM `{d}.p` WHERE CAST(day AS STRING) = '2026-01-02'", 3),
        ("SELECT * FROM `{d}.p` WHERE MOD(UNIX_DATE(day), 7) = 0", 3),
        ("SELECT * FROM `{d}.p` WHERE IFNULL(day, '2026-01-01') = '2026-01-02'", 3),
        ("SELECT * FROM (SELECT *, day - 1 AS eve FROM `{d}.p`) WHERE eve = '2026-01-02'", 3),
        ("SELECT * FROM `{d}.p` WHERE day = (SELECT DATE '2026-01-01')", 3),
        ("SELECT p.* FROM (SELECT 1 AS n) AS o LEFT JOIN `{d}.p` AS p ON p.n = o.n AND p.day = '2026-01-01'", 1),
        ("SELECT p.* FROM (SELECT 1 AS n) AS o LEFT JOIN `{d}.p` AS p ON p.n = o.n WHERE p.day IS NULL", 3),
        ("SELECT p.* FROM (SELECT DATE '2026-01-01' AS lo) AS o, `{d}.p` AS p WHERE p.day = o.lo", 3),
    ],
)
def test_only_constant_conditions_on_the_partition_column_prune_partitions(bill, sql, partitions):
    assert bill(sql).processed() == partitions * 2 * COLUMN


@pytest.mark.parametrize(
    ("sql", "mib"),
    [
        ("SELECT n FROM `{d}.e_*`", 10),
        ("SELECT 1 FROM {one} JOIN `{d}.p` USING (n)", 20),
        ("SELECT _TABLE_SUFFIX, COUNT(*) FROM `{d}.e_*` GROUP BY 1", 0),
        ("SELECT table_name FROM `{d}`.INFORMATION_SCHEMA.TABLES", 10),
        ("SELECT * FROM `{d}.__TABLES__`", 0),
    ],
)
def test_minimums(bill, sql, mib):
    assert bill(sql).billed() == mib * MIB


def test_scale_multiplies_the_chosen_tables(engine, data, bill):
    engine.meter.scale = {data.id("e_*"): MIB + 1}

    priced = bill("SELECT 1 FROM {one} JOIN `{d}.p` USING (n)")

    assert priced.billed() == (N + 1 + 10) * MIB


def test_two_scans_of_a_wildcard_are_billed_apart_or_as_one(bill):
    priced = bill("""SELECT n FROM `{d}.e_*` WHERE _TABLE_SUFFIX = '20260101'
        UNION ALL SELECT LENGTH(name) FROM `{d}.e_*` WHERE _TABLE_SUFFIX BETWEEN '20260102' AND '20260103'""")

    assert priced.processed() == N + 2 * NAME
    assert priced.processed(Rules(shared_scans=True)) == 3 * (N + NAME)


@pytest.mark.parametrize(
    ("sql", "free", "billed"),
    [
        ("DELETE FROM `{d}.p` WHERE day = '2026-01-01'", 0, COLUMN + 2 * COLUMN),
        ("DELETE FROM `{d}.p` WHERE day = '2026-01-01' AND n = 1", 4 * COLUMN, 4 * COLUMN),
        ("UPDATE `{d}.p` SET n = 0 WHERE day > '2026-01-01'", 4 * COLUMN, 4 * COLUMN),
        ("INSERT INTO `{d}.p` SELECT day, n FROM `{d}.days`('2026-01-01', '2026-01-01')", N, N),
        (
            """MERGE `{d}.p` AS t USING (SELECT day, n FROM `{d}.days`('2026-01-01', '2026-01-01')) AS s ON FALSE
               WHEN NOT MATCHED BY SOURCE AND t.day = '2026-01-01' THEN DELETE WHEN NOT MATCHED THEN INSERT ROW""",
            N + 3 * COLUMN,
            N + 3 * COLUMN,
        ),
    ],
)
def test_dml_pays_for_what_it_reads_and_for_the_partitions_it_rewrites(bill, sql, free, billed):
    priced = bill(f"BEGIN TRANSACTION; {sql}; ROLLBACK TRANSACTION")

    assert (priced.processed(), priced.processed(Rules(free_delete=False))) == (free, billed)


@pytest.mark.parametrize(("before", "size"), [("2026-01-02", 0), ("2026-01-01 12:00:00", 2 * COLUMN)])
def test_a_delete_is_free_only_for_whole_partitions(bill, before, size):
    priced = bill(f"""
        CREATE OR REPLACE TABLE `{{d}}.hours` PARTITION BY DATE(moment) AS
        SELECT moment FROM UNNEST([TIMESTAMP '2026-01-01 06:00:00', '2026-01-01 18:00:00']) AS moment;
        DELETE `{{d}}.hours` WHERE moment < '{before}'
    """)

    assert priced.processed() == size


@pytest.mark.billed
def test_jobs_dry_runs_and_scripts_report_the_bytes(engine, data):
    sql = f"SELECT n FROM `{data.id('e_*')}`"
    job = data.job(sql)
    script = f"""DECLARE total INT64 DEFAULT (SELECT SUM(n) FROM `{data.id("p")}`);
        EXECUTE IMMEDIATE '{sql}';
        BEGIN SELECT ERROR(name) FROM `{data.id("v")}`; EXCEPTION WHEN ERROR THEN SET total = 0; END;
        SELECT @@script.bytes_billed"""

    assert (job.total_bytes_processed, job.total_bytes_billed) == (4 * N, 10 * MIB)
    assert data.job(sql, dry_run=True).total_bytes_processed == 4 * N
    assert data.value(script) == 20 * MIB


@pytest.mark.parametrize("name", ["t", "_SESSION.t"])
def test_a_temporary_table_is_billed_by_either_name(bill, name):
    assert bill(f"CREATE TEMP TABLE t AS SELECT 1 AS n; SELECT n FROM {name}").processed() == 8
