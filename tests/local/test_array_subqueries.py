def test_subqueries_over_one_array_keep_its_order(bq):
    rows = bq.query("""
        SELECT
          ARRAY(SELECT x * 2 FROM UNNEST(xs) AS x WITH OFFSET AS i WHERE x > 1 ORDER BY i) AS doubled,
          ARRAY(SELECT x FROM UNNEST(xs) AS x WITH OFFSET AS i ORDER BY i DESC) AS reversed,
          ARRAY(SELECT AS STRUCT x AS n, x > 2 AS big FROM UNNEST(xs) AS x WHERE x = 3) AS structs,
          (SELECT x FROM UNNEST(xs) AS x WITH OFFSET AS i WHERE x < 3 ORDER BY i LIMIT 1) AS first_small,
          (SELECT MAX(x) FROM UNNEST(xs) AS x LIMIT 1) AS largest,
          ARRAY_LENGTH(ARRAY(SELECT x FROM UNNEST(xs) AS x)) AS size
        FROM (SELECT 1 AS id, [3, 1, 2] AS xs UNION ALL SELECT 2, NULL)
        ORDER BY id""")
    assert [list(row.values()) for row in rows] == [
        [[6, 4], [2, 1, 3], [{"n": 3, "big": True}], 1, 3, 3],
        [[], [], [], None, None, 0],
    ]


def test_full_union_by_name_fills_absent_columns_with_null(bq):
    rows = bq.query("SELECT 1 AS a, 'x' AS b FULL UNION ALL BY NAME SELECT 2.5 AS c, 2 AS a")
    assert sorted(rows, key=lambda row: row["a"]) == [{"a": 1, "b": "x", "c": None}, {"a": 2, "b": None, "c": 2.5}]
