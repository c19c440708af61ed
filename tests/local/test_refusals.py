"""What BigQuery refuses, and what the engine refuses because it would answer differently."""

import pytest
from google.api_core.exceptions import BadRequest

PAIR = "s STRUCT<a INT64, b INT64>"


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("CREATE TEMP FUNCTION f() AS (1) OPTIONS (description = 'One'); SELECT f()", "takes no description"),
        (f"CREATE PROCEDURE p({PAIR}) BEGIN END; CALL p(STRUCT(1 AS a))", "different size"),
        (f"CREATE FUNCTION f({PAIR}) AS (s.a); SELECT f(STRUCT(1 AS a, 2 AS b, 3 AS c))", "different size"),
        ("SELECT SUM(x) FROM UNNEST([9223372036854775807, 1]) AS x", "int64 overflow"),
        ("SET @@row_count = 1", "cannot be set"),
        ("SELECT COLLATE('a', 'und:ci') = 'A'", "collation"),
        ("CREATE TEMP TABLE t (s STRING) DEFAULT COLLATE 'und:ci'", "collation"),
        ("CREATE TABLE t (x INT64); CREATE TABLE T AS SELECT 1 AS x", "differ only in case"),
        ("CREATE VIEW v (a) AS SELECT 1 AS x", "no column list"),
    ],
)
def test_refused_sql(run, script, message):
    with pytest.raises(BadRequest, match=message):
        run(script)
