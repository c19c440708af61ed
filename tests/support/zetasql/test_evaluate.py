from datetime import UTC, date, datetime
from decimal import Decimal

from google.cloud.bigquery import SchemaField

from bqtools.sql import ResourceId
from bqtools.sql.routine import Routine
from bqtools.transform import table_function
from tests.support.zetasql.evaluate import evaluate


def test_a_table_function_calls_a_function_over_a_wildcard(bq):
    schema = [SchemaField("n", "INT64"), SchemaField("tags", "RECORD", "REPEATED", fields=[SchemaField("k", "STRING")])]
    bq.load("e_20260101", [{"n": 1, "tags": []}], schema)
    bq.load("e_20260102", [{"n": 2, "tags": [{"k": "a"}]}, {"n": None, "tags": []}], schema)
    double = Routine(ResourceId.parse(bq.id("twice")), f"CREATE FUNCTION `{bq.id('twice')}`(x ANY TYPE) AS (x * 2)", "")
    days = table_function(
        ResourceId.parse(bq.id("days")),
        f"""WITH e AS (SELECT *, PARSE_DATE('%Y%m%d', _TABLE_SUFFIX) AS day FROM `{bq.id("e_*")}`)
            SELECT day, `{double.id}`(n) AS n, tags FROM e WHERE day BETWEEN start_date AND end_date""",
        "",
    )

    rows = evaluate(bq, f"SELECT * FROM `{days.id}`('2026-01-02', '2026-01-09') ORDER BY n", [days, double])

    assert rows == [
        {"day": date(2026, 1, 2), "n": None, "tags": []},
        {"day": date(2026, 1, 2), "n": 4, "tags": [{"k": "a"}]},
    ]


def test_values_come_back_as_the_client_gives_them(bq):
    bq.query(f"""CREATE TABLE `{bq.id("t")}` AS SELECT
        TIMESTAMP '2026-03-04 05:06:07.5' AS ts, DATETIME '2026-12-31 23:59:58.25' AS dt, NUMERIC '-1.5' AS n,
        DATE '1969-12-30' AS d, JSON '{{"a": [1]}}' AS j, STRUCT(b'x' AS b, 0.5 AS f, FALSE AS t) AS s""")

    assert evaluate(bq, f"SELECT *, CAST(dt AS STRING) || ' ' || CAST(n AS STRING) AS text FROM `{bq.id('t')}`") == [
        {
            "ts": datetime(2026, 3, 4, 5, 6, 7, 500000, UTC),
            "dt": datetime(2026, 12, 31, 23, 59, 58, 250000),
            "n": Decimal("-1.5"),
            "d": date(1969, 12, 30),
            "j": {"a": [1]},
            "s": {"b": b"x", "f": 0.5, "t": False},
            "text": "2026-12-31 23:59:58.250 -1.5",
        }
    ]
