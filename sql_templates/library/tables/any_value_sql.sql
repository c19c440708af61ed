/*
Internal: a condition on the value at a path, as a condition on its row: inside arrays, any element may meet it.
*/
CREATE OR REPLACE FUNCTION `{{ library }}.any_value_sql`(p_path STRING, p_condition STRING)
RETURNS STRING
AS ((
  SELECT
    IFNULL(
      FORMAT(
        'EXISTS (SELECT 1 FROM %s WHERE %s)',
        STRING_AGG(`{{ library }}.unnest_sql`(LEFT(p_path, position - 1)), ', ' ORDER BY position),
        p_condition
      ),
      p_condition
    )
  FROM UNNEST(GENERATE_ARRAY(1, LENGTH(p_path))) AS position
  WHERE SUBSTR(p_path, position, 2) = '[]'
))
OPTIONS (description = {{ description | literal }})
