/*
Internal: an array subquery that lists which of the given routines exist, each with a short hash of its body.
*/
CREATE OR REPLACE FUNCTION `{{ library }}.routines_sql`(p_ids ARRAY<STRING>)
RETURNS STRING
AS ((
  SELECT FORMAT('ARRAY(SELECT AS STRUCT * FROM (%s))', STRING_AGG(query, ' UNION ALL ' ORDER BY query))
  FROM (
    SELECT
      FORMAT(
        '''SELECT CONCAT(%T, '.', routine_name) AS id, routine_type,
          LEFT(TO_HEX(MD5(routine_definition)), 12) AS revision
        FROM `%s`.INFORMATION_SCHEMA.ROUTINES WHERE routine_name IN UNNEST(%T)''',
        dataset_id, dataset_id, ARRAY_AGG(name ORDER BY name)
      ) AS query
    FROM (
      SELECT `{{ library }}.dataset_of`(id) AS dataset_id, `{{ library }}.name_of`(id) AS name FROM UNNEST(p_ids) AS id
    )
    GROUP BY dataset_id
  )
))
OPTIONS (description = {{ description | literal }})
