def test_structs_are_written_as_bigquery_writes_them(bq):
    rows = bq.query(r"""
        SELECT TO_JSON_STRING(s) AS text, TO_JSON_STRING(TO_JSON(s)) AS sorted
        FROM (
          SELECT STRUCT(z AS z, n AS n, t AS a) AS s, n
          FROM (
            SELECT 2.0 AS z, 1 AS n, '1.0, "2.0"]' AS t UNION ALL
            SELECT 10.05, 2, NULL UNION ALL
            SELECT CAST('nan' AS FLOAT64), 9007199254740993, 'ä'
          )
        )
        ORDER BY n""")
    assert [row["text"] for row in rows] == [
        r'{"z":2,"n":1,"a":"1.0, \"2.0\"]"}',
        '{"z":10.05,"n":2,"a":null}',
        '{"z":"NaN","n":"9007199254740993","a":"ä"}',
    ]
    assert rows[1]["sorted"] == '{"a":null,"n":2,"z":10.05}'


def test_a_struct_of_json_values_reads_only_scalars(bq):
    rows = bq.query("""
        SELECT STRUCT(
          JSON_VALUE(j, '$.a') AS a, JSON_VALUE(j, '$.b') AS b, CAST(JSON_VALUE(j, '$.b.c') AS INT64) AS c
        ) AS s
        FROM UNNEST([JSON '{"a": "x", "b": {"c": 1}}', NULL]) AS j WITH OFFSET AS i
        ORDER BY i""")
    assert [row["s"] for row in rows] == [{"a": "x", "b": None, "c": 1}, {"a": None, "b": None, "c": None}]
