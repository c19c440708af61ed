/*
Internal: the table options that belong in an OPTIONS list, each with its value as a literal.
*/
{% import 'library/types.sql' as types %}
CREATE OR REPLACE FUNCTION `{{ library }}.table_option_values`(p_table_options JSON)
RETURNS {{ types.option_values }}
AS (
  ARRAY(
    SELECT AS STRUCT
      m.key AS name,
      CASE
        WHEN m.key = 'labels' THEN (
          SELECT CONCAT('[', IFNULL(STRING_AGG(FORMAT('(%T, %T)', l.key, JSON_VALUE(l.value)), ', '), ''), ']')
          FROM UNNEST(`{{ library }}.json_members`(JSON_QUERY(p_table_options, '$.labels'))) AS l
        )
        WHEN m.key = 'expiration_timestamp' THEN FORMAT('%T', SAFE_CAST(JSON_VALUE(m.value) AS TIMESTAMP))
        WHEN JSON_TYPE(m.value) = 'string' THEN FORMAT('%T', JSON_VALUE(m.value))
        ELSE TO_JSON_STRING(m.value)
      END AS value
    FROM UNNEST(`{{ library }}.json_members`(p_table_options)) AS m
    WHERE m.key NOT IN ('partition_expression', 'clustering_column_list', 'column_descriptions')
  )
)
OPTIONS (description = {{ description | literal }})
