"""Expressions, with what BigQuery's documentation says that they give."""

from datetime import date

import pytest
from google.api_core.exceptions import BadRequest

TEXT = {
    r"""FORMAT('%T %T %T', 'a', 'say "hi"\n', b'a\x00')""": r'''"a" 'say "hi"\n' b"a\x00"''',
    "FORMAT('%T %t', DATE '2024-01-02', DATE '2024-01-02')": 'DATE "2024-01-02" 2024-01-02',
    "FORMAT('%T %T %T', ['a'], STRUCT(1 AS a, 2.0 AS b), NULL)": '["a"] (1, 2.0) NULL',
    """FORMAT('%T', JSON '{"b": 1, "a": 2}')""": """JSON '{"a":2,"b":1}'""",
    """FORMAT("%05d %.2f %'d 100%%", 3, 1.5, 1234)""": "00003 1.50 1,234 100%",
    "FORMAT('%s-%d', 'a', 1)": "a-1",
    "FORMAT('%s', CAST(NULL AS STRING))": None,
    r"'\u0041\\u0041'": r"A\u0041",
    "SUBSTR('abc', 0, 2)": "ab",
    "TYPEOF(STRUCT(1 AS a, [STRUCT(1.5 AS f)] AS b))": "STRUCT<a INT64, b ARRAY<STRUCT<f FLOAT64>>>",
    "NET.REG_DOMAIN('https://www.shop.co.ke/x')": "shop.co.ke",
    "TYPEOF(STRUCT(1 AS `order`))": "STRUCT<`order` INT64>",
    "CAST(GENERATE_ARRAY(3.0, 4.0, 1.0)[OFFSET(0)] AS STRING)": "3",
    "CAST(NUMERIC '10.50' AS STRING)": "10.5",
    "(SELECT CAST(DATETIME(TIMESTAMP '2024-01-01', z) AS STRING) FROM UNNEST(['Asia/Tokyo']) AS z)": (
        "2024-01-01 09:00:00"
    ),
    "NET.REG_DOMAIN('localhost')": None,
}
NUMBERS = {
    "SAFE_CAST('1.5' AS INT64)": None,
    "SAFE_CAST('12' AS INT64)": 12,
    "SAFE_NEGATE(-9223372036854775808)": None,
    "SAFE_NEGATE(-9223372036854775807)": 2**63 - 1,
    "SAFE_NEGATE(1.5)": -1.5,
    "SAFE_ADD(2147483647, 1)": 2**31,
    "SAFE_SUBTRACT(-9223372036854775808, 1)": None,
    "(SELECT SAFE_MULTIPLY(SUM(x), 2) FROM UNNEST([1, 2]) AS x)": 6,
    "[STRUCT(1 AS a, 2 AS b), STRUCT(3 AS b, 4 AS a)][1]": {"a": 3, "b": 4},
    "IF(FALSE, STRUCT(1 AS a), STRUCT(2 AS b))": {"a": 2},
    "(SELECT SUM(s.a) FROM (SELECT STRUCT(1 AS a, 0 AS b) AS s UNION ALL SELECT STRUCT(2 AS b, 0 AS a)))": 3,
    "(SELECT SAFE.PARSE_DATE('%Y', s) FROM (SELECT '2024' AS s))": date(2024, 1, 1),
    "SAFE_CAST('t' AS BOOL)": None,
    "SAFE_CAST('2024-01-01 10:00' AS DATE)": None,
    "SAFE.DATE(TIMESTAMP '2024-01-01', 'Mars/Base')": None,
    "SAFE.DATE(TIMESTAMP '2024-01-01', 'America/Lima')": date(2023, 12, 31),
    "CAST('nan' AS FLOAT64) = CAST('nan' AS FLOAT64)": False,
    "CAST('nan' AS FLOAT64) != CAST('nan' AS FLOAT64)": True,
    "[STRUCT(DATE '2024-01-01' AS d)][OFFSET(0)].d + 1": date(2024, 1, 2),
}
JSON = {
    """JSON_SET(JSON '{"a": {"b": 1}}', '$."a"', JSON '{"x": null}', '$.l[1]', 2)""": {
        "a": {"x": None},
        "l": [None, 2],
    },
    """JSON_SET(JSON '{}', '$.a', 1, create_if_missing => FALSE)""": {},
    """JSON_REMOVE(JSON '{"a": [1, 2], "b": null}', '$.a[0]')""": {"a": [2], "b": None},
    """JSON_STRIP_NULLS(JSON '{"a": null, "b": [null, 1], "c": {}}', remove_empty => TRUE)""": {"b": [1]},
    """JSON_KEYS(JSON '{"a.b": 1, "c": {"e": 1}}', 1)""": ['"a.b"', "c"],
    "JSON_OBJECT(['a'], [1])": {"a": 1},
    "JSON_OBJECT('a', DATE '2024-01-01')": {"a": "2024-01-01"},
    """(JSON '{"a/b": [5, 6]}')[CONCAT('a', '/b')][1]""": 6,
    "JSON_QUERY_ARRAY(JSON '{}') IS NULL": True,
    "JSON_VALUE('not json', '$.a')": None,
    "SAFE.PARSE_JSON('{', wide_number_mode => 'round')": None,
    r"""JSON r'{"a": "\n"}'""": {"a": "\n"},
    "TO_JSON_STRING(STRUCT(1.0 AS z, b'a' AS b, TIMESTAMP '2024-01-01' AS t, 9007199254740993 AS i))": (
        '{"z":1,"b":"YQ==","t":"2024-01-01T00:00:00Z","i":"9007199254740993"}'
    ),
    """TO_JSON_STRING(PARSE_JSON('{"z": 1, "a": 2, "a": 3}'))""": '{"a":2,"z":1}',
}
ARRAYS = {
    "(SELECT ARRAY_AGG(x IGNORE NULLS ORDER BY x LIMIT 1) FROM UNNEST([NULL, 2, 1]) AS x)": [1],
    "(SELECT ARRAY_AGG(DISTINCT x IGNORE NULLS ORDER BY x DESC LIMIT 2) FROM UNNEST([NULL, 2, 1, 2]) AS x)": [2, 1],
    "(SELECT STRING_AGG(DISTINCT x ORDER BY x LIMIT 1) FROM UNNEST(['b', 'a', 'a']) AS x)": "a",
    "(SELECT (SELECT SUM(x) FROM t.l AS x) FROM (SELECT [1, 2] AS l) AS t)": 3,
    "(SELECT v.a FROM (SELECT AS VALUE STRUCT(4 AS a)) AS v)": 4,
    "CAST(STRUCT(1 AS a, 2 AS a) AS STRUCT<x INT64, y INT64>)": {"x": 1, "y": 2},
    "(SELECT ARRAY(SELECT p.a FROM UNNEST(p.l) AS p) FROM (SELECT [STRUCT(1 AS a)] AS l, 9 AS a) AS p)": [1],
    "ARRAY_CONCAT([1], NULL) IS NULL": True,
    "[1, 2][SAFE_OFFSET(-2)]": None,
    "ARRAY(SELECT AS STRUCT x, COUNT(*) AS n FROM UNNEST(['a', 'b', 'b']) AS x GROUP BY 1 ORDER BY n DESC)": [
        {"x": "b", "n": 2},
        {"x": "a", "n": 1},
    ],
    "(SELECT AS STRUCT * FROM (SELECT 1 AS a, 2 AS b))": {"a": 1, "b": 2},
    "(SELECT AS STRUCT s.* REPLACE (5 AS a) FROM (SELECT STRUCT(1 AS a, 2 AS b) AS s))": {"a": 5, "b": 2},
    "(SELECT STRUCT(s.a) FROM (SELECT STRUCT(1 AS a) AS s))": {"a": 1},
    "(SELECT SUM(a) FROM (SELECT [STRUCT(1 AS a), STRUCT(2)] AS l), UNNEST(l))": 3,
    "CAST(STRUCT(1 AS a, 2 AS b) AS STRUCT<b INT64, a INT64>)": {"b": 1, "a": 2},
    "(SELECT COUNT(*) FROM (SELECT ARRAY<INT64>[] AS l) LEFT JOIN UNNEST(l) AS x WITH OFFSET AS o)": 1,
}


@pytest.mark.parametrize("cases", [TEXT, NUMBERS, JSON, ARRAYS], ids=["text", "numbers", "json", "arrays"])
def test_expressions(run, cases):
    [row] = run(f"SELECT {', '.join(cases)}")
    assert dict(zip(cases, row, strict=True)) == cases


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("CAST('1.5' AS INT64)", "Bad int64 value: 1.5"),
        ("FORMAT('%d %d', 1)", "Too few arguments"),
        (r"ERROR('one\ntwo')", "one\ntwo"),
        ("[1, NULL]", "null element"),
    ],
)
def test_errors(run, expression, message):
    with pytest.raises(BadRequest, match=message):
        run(f"SELECT {expression}")
