/*
Internal: the SELECT list that reads the columns `p_names` of one side, whose values have the SQL `p_texts`. A float
column goes into `floats`, to be compared with a tolerance; only a NULL, NaN or infinity of it is compared as text.
*/
{% import 'library/tables/types.sql' as table_types %}
CREATE OR REPLACE FUNCTION `{{ library }}.reader_sql`(
  p_names ARRAY<STRING>, p_float_names ARRAY<STRING>, p_texts {{ table_types.column_texts }}
)
RETURNS STRING
AS ((
  SELECT
    FORMAT(
      'ARRAY<STRING>[%s] AS ordered_texts, ARRAY<FLOAT64>[%s] AS floats, %s AS row_text',
      STRING_AGG(
        IF(is_float, FORMAT("IF(ABS(%s) < 1e250, '0', %s)", value_sql, text), text), ', ' ORDER BY position
      ),
      STRING_AGG(
        IF(is_float, FORMAT('IF(ABS(%s) < 1e250, %s, 0)', value_sql, value_sql), '0'), ', ' ORDER BY position
      ),
      'LEFT(TO_JSON_STRING(bqtools_row), 2000)'
    )
  FROM (
    SELECT
      n.position,
      n.name IN UNNEST(p_float_names) AS is_float,
      `{{ library }}.field_sql`(n.name) AS value_sql,
      IFNULL(CONCAT('IFNULL(', t.text, ", '')"), "''") AS text
    FROM (SELECT name, position FROM UNNEST(p_names) AS name WITH OFFSET AS position) AS n
    LEFT JOIN (SELECT one.name, one.text FROM UNNEST(p_texts) AS one) AS t ON LOWER(n.name) = LOWER(t.name)
  )
))
OPTIONS (description = {{ description | literal }})
