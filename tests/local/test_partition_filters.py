"""`require_partition_filter` demands a filter that can prune. The cases follow Google's page on partitioned tables."""

import pytest
from google.api_core.exceptions import BadRequest
from google.cloud import bigquery

MERGE = "MERGE t USING (SELECT 1 AS m) AS s ON {} WHEN MATCHED THEN DELETE"


@pytest.fixture
def guarded(run):
    run(
        """CREATE TABLE t (ts TIMESTAMP, n INT64) PARTITION BY DATE(ts) OPTIONS (require_partition_filter = TRUE);
        CREATE VIEW renamed AS SELECT ts AS seen_at, n FROM `{d}.t`;
        CREATE TABLE FUNCTION since(first_date DATE) AS SELECT n FROM `{d}.renamed` WHERE DATE(seen_at) >= first_date"""
    )
    return run


def test_a_filter_that_can_prune_is_accepted(guarded):
    for statement in [
        "SELECT n FROM t WHERE n = 1 AND ts BETWEEN '2025-01-01' AND CURRENT_TIMESTAMP()",
        "SELECT n FROM t WHERE CAST(ts AS DATE) IN UNNEST([DATE '2025-01-01']) OR ts IS NULL",
        "SELECT n FROM t WHERE TIMESTAMP_ADD(ts, INTERVAL 1 DAY) < '2025-01-03'",
        "SELECT n FROM t WHERE EXTRACT(YEAR FROM ts) = 1900",
        "SELECT n FROM t WHERE FORMAT_TIMESTAMP('%F', ts) = '2025-01-01'",
        "WITH w AS (SELECT * FROM t) SELECT n FROM (SELECT ts AS x, n FROM w) WHERE x > '2025-01-01'",
        "SELECT n FROM (SELECT NULL AS x, 1 AS n UNION ALL SELECT ts, n FROM t) WHERE x > '2025-01-01'",
        "SELECT n FROM renamed WHERE seen_at > '2025-01-01'",
        "SELECT n FROM `{d}.since`(CURRENT_DATE())",
        "DECLARE v TIMESTAMP DEFAULT CURRENT_TIMESTAMP(); DELETE FROM t WHERE ts < v",
        MERGE.format("t.ts > '2025-01-01' AND n = m"),
        "INSERT INTO t VALUES (NULL, 1); TRUNCATE TABLE t",
    ]:
        assert guarded(statement) == [], statement


def test_any_other_is_refused(guarded):
    for statement in [
        "SELECT COUNT(*) FROM t",
        "SELECT n FROM t WHERE ts > '2025-01-01' OR n = 1",
        "SELECT n FROM t WHERE ts + INTERVAL 1 DAY > CURRENT_TIMESTAMP()",
        "SELECT n FROM t WHERE EXTRACT(MONTH FROM ts) = 3",
        "SELECT n FROM t WHERE ts = (SELECT CURRENT_TIMESTAMP())",
        "SELECT n FROM t WHERE ts > TIMESTAMP_SECONDS(n)",
        "SELECT 1 FROM t AS a CROSS JOIN t AS b WHERE a.ts > '2025-01-01'",
        "SELECT n FROM (SELECT * FROM t LIMIT 1) WHERE ts > '2025-01-01'",
        "WITH w AS (SELECT * FROM t) SELECT n FROM w WHERE ts > '2025-01-01' UNION ALL SELECT n FROM w",
        "SELECT n FROM renamed",
        "DELETE FROM t WHERE ts > '2025-01-01' OR n = 1",
        "UPDATE t SET n = 2 WHERE ts > TIMESTAMP_SECONDS(n)",
        MERGE.format("t.ts = TIMESTAMP_SECONDS(m)"),
    ]:
        with pytest.raises(BadRequest, match="partition elimination"):
            guarded(statement)


def test_a_view_that_is_created_through_the_api_leaves_the_filter_to_its_readers(guarded):
    view = bigquery.Table(f"{guarded.dataset}.every")
    view.view_query = f"SELECT * FROM `{guarded.dataset}.t`"
    guarded.client.create_table(view)
    assert guarded("SELECT n FROM every WHERE ts > '2025-01-01'") == []
    with pytest.raises(BadRequest, match="partition elimination"):
        guarded.job("SELECT n FROM every", dry_run=True)
