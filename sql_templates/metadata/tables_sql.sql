/*
Internal: an array subquery that lists which of the given tables exist. Reading `__TABLES__` is free.
*/
CREATE OR REPLACE FUNCTION `{{ library }}.tables_sql`(p_ids ARRAY<STRING>)
RETURNS STRING
AS ((
  SELECT FORMAT('ARRAY(SELECT AS STRUCT * FROM (%s))', STRING_AGG(query, ' UNION ALL ' ORDER BY query))
  FROM (
    SELECT
      FORMAT(
        '''SELECT CONCAT(%T, '.', table_id) AS id, type = 1 AS is_table, row_count,
          TIMESTAMP_MILLIS(creation_time) AS created_at
        FROM `%s.__TABLES__` WHERE table_id IN UNNEST(%T)''',
        dataset_id, dataset_id, ARRAY_AGG(name ORDER BY name)
      ) AS query
    FROM (
      SELECT `{{ library }}.dataset_of`(id) AS dataset_id, `{{ library }}.name_of`(id) AS name FROM UNNEST(p_ids) AS id
    )
    GROUP BY dataset_id
  )
))
OPTIONS (description = {{ description | literal }})
