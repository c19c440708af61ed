"""What bqtools assumes of BigQuery where Google's documentation is silent.

Only `pytest --bigquery-project P` settles these. On the embedded engine they show that it makes the same assumptions.
"""

from concurrent.futures import ThreadPoolExecutor
from datetime import date, timedelta

import pytest
from google.api_core.exceptions import GoogleAPICallError
from google.cloud import bigquery

from bqtools.library.routines import render_library
from bqtools.sql import ResourceId
from bqtools.transform import table_function

pytestmark = pytest.mark.billed
DAYS = ("20260101", "20260102", "20260103")
ROWS = 100
COLUMN_BYTES = 8 * ROWS


def deploy(bq, name, sql):
    bq.deploy([table_function(ResourceId.parse(bq.id(name)), sql, "")])
    return bq.id(name)


@pytest.fixture(scope="module")
def data(module_bq):
    """Three shards, the same rows in a partitioned table, and a transform over each."""
    bq = module_bq
    for day in DAYS:
        bq.query(f"""CREATE TABLE `{bq.id("raw_" + day)}`
                     AS SELECT n AS a, -n AS b FROM UNNEST(GENERATE_ARRAY(1, {ROWS})) AS n""")
    deploy(
        bq,
        "from_shards",
        f"""SELECT PARSE_DATE('%Y%m%d', _TABLE_SUFFIX) AS day, a FROM `{bq.id("raw_*")}`
            WHERE _TABLE_SUFFIX BETWEEN FORMAT_DATE('%Y%m%d', start_date) AND FORMAT_DATE('%Y%m%d', end_date)""",
    )
    copy(bq, "daily")
    deploy(bq, "from_partitions", f"SELECT day, a FROM `{bq.id('daily')}` WHERE day BETWEEN start_date AND end_date")
    return bq


def copy(bq, name, clustering=""):
    bq.query(f"""CREATE TABLE `{bq.id(name)}` PARTITION BY day {clustering}
                 AS SELECT * FROM `{bq.id("from_shards")}`('2026-01-01', '2026-01-03')""")
    return bq.id(name)


@pytest.mark.parametrize(("function", "columns"), [("from_shards", 1), ("from_partitions", 2)])
def test_a_table_functions_arguments_prune(data, function, columns):
    job = data.job(f"SELECT * FROM `{data.id(function)}`(DATE '2026-01-02', DATE '2026-01-02')")

    assert job.total_bytes_processed == columns * COLUMN_BYTES


def test_deleting_whole_partitions_of_a_clustered_table_is_free(data):
    table = copy(data, "clustered", "CLUSTER BY a")

    job = data.job(f"DELETE FROM `{table}` WHERE day BETWEEN DATE '2026-01-01' AND DATE '2026-01-02'")

    assert job.num_dml_affected_rows == 2 * ROWS
    assert job.total_bytes_billed == 0, "costs follow the figures for a billed DELETE; results are not affected"


def test_a_table_function_over_a_wildcard_runs_in_a_transaction(data):
    table = copy(data, "appended")

    data.query(f"""BEGIN TRANSACTION;
        INSERT INTO `{table}` SELECT * FROM `{data.id("from_shards")}`('2026-01-01', '2026-01-01');
        COMMIT TRANSACTION""")

    assert data.value(f"SELECT COUNT(*) FROM `{table}`") == 4 * ROWS


@pytest.mark.slow
def test_two_simultaneous_first_runs_write_each_row_once(data):
    assert data.library

    def run(_):
        return data.run_flow(data.id("raw_"), data.id("from_shards"), data.id("raced"))["status"]

    with ThreadPoolExecutor() as pool:
        statuses = sorted(pool.map(run, range(2)))

    assert statuses in (["idle", "ok"], ["ok", "skipped"])
    assert data.value(f"SELECT COUNT(*) FROM `{data.id('raced')}`") == 3 * ROWS


def test_row_count_describes_dynamic_dml(data):
    update = f"UPDATE `{copy(data, 'updated')}` SET a = 0 WHERE a <= 2"

    assert data.value("EXECUTE IMMEDIATE @statement; SELECT @@row_count", statement=update) == 6


def test_a_wildcard_spans_more_than_a_thousand_shards(bq, real_project):
    days = [date(2020, 1, 1) + timedelta(days) for days in range(1002 if real_project else 5)]
    schema = [bigquery.SchemaField("a", "INT64")]
    for day in days[1:-1]:
        bq.client.create_table(bigquery.Table(bq.id(f"many_{day:%Y%m%d}"), schema))
    for day in (days[0], days[-1]):
        bq.load(f"many_{day:%Y%m%d}", [{"a": 1}], schema)

    assert bq.value(f"SELECT SUM(a) FROM `{bq.id('many_*')}`") == 2


def test_every_routine_is_accepted_as_it_is_written(bq):
    deployed = {routine.routine_id for routine in bq.client.list_routines(bq.library)}

    assert deployed == {routine.id.name for routine in render_library(bq.library)}


def test_a_table_function_sees_the_open_transactions_writes(data):
    count = data.value(f"""DECLARE seen INT64;
        BEGIN TRANSACTION;
        INSERT INTO `{data.id("daily")}` (day, a) VALUES ('2026-02-01', 1);
        SET seen = (SELECT COUNT(*) FROM `{data.id("from_partitions")}`('2026-02-01', '2026-02-01'));
        ROLLBACK TRANSACTION;
        SELECT seen""")

    assert count == 1


def test_metadata_can_be_read_in_a_transaction(data):
    [row] = data.query(f"""DECLARE shards, partitions INT64;
        BEGIN TRANSACTION;
        INSERT INTO `{copy(data, "written")}` (day, a) VALUES ('2026-02-01', 1);
        SET shards = (SELECT COUNT(*) FROM `{data.id("__TABLES__")}` WHERE STARTS_WITH(table_id, 'raw_'));
        SET partitions = (
          SELECT COUNT(*) FROM `{data.dataset}`.INFORMATION_SCHEMA.PARTITIONS
          WHERE table_name = 'daily' AND total_rows > 0
        );
        ROLLBACK TRANSACTION;
        SELECT shards, partitions""")

    assert row == {"shards": 3, "partitions": 3}


def test_tablesample_fails_only_under_a_row_access_policy(data):
    table = copy(data, "guarded")
    probe = f"SELECT 1 FROM `{table}` TABLESAMPLE SYSTEM (1 PERCENT) LIMIT 0"
    data.query(probe)
    data.query(
        f"CREATE ROW ACCESS POLICY all_rows ON `{table}` GRANT TO ('allAuthenticatedUsers') FILTER USING (a > 0)"
    )

    with pytest.raises(GoogleAPICallError, match=r"(?i)sampl"):
        data.query(probe)


def test_two_scans_of_one_wildcard_are_billed_separately(data):
    job = data.job(f"""SELECT a FROM `{data.id("raw_*")}` WHERE _TABLE_SUFFIX = '20260101'
        UNION ALL SELECT b FROM `{data.id("raw_*")}` WHERE _TABLE_SUFFIX = '20260102'""")

    assert job.total_bytes_processed == 2 * COLUMN_BYTES, "costs follow the figures for shared scans"
