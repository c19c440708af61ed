/*
Internal: the top-level fields of a type as TYPEOF writes it, such as `STRUCT<a INT64, b STRUCT<c DATE, d BOOL>>`.
*/
{% import 'library/types.sql' as types %}
CREATE OR REPLACE FUNCTION `{{ library }}.struct_fields`(p_type STRING)
RETURNS {{ types.columns }}
AS (
  ARRAY(
    SELECT AS STRUCT
      TRIM(REGEXP_EXTRACT(field, r'^(`[^`]*`|\w+) '), '`') AS name,
      REGEXP_EXTRACT(field, r'^(?:`[^`]*`|\w+) (.*)$') AS data_type
    FROM (
      SELECT field_number, TRIM(STRING_AGG(token, '' ORDER BY position), ', ') AS field
      FROM (
        SELECT token, position, COUNTIF(token = ',' AND depth = 0) OVER (ORDER BY position) AS field_number
        FROM (
          SELECT
            token, position,
            SUM(CASE token WHEN '<' THEN 1 WHEN '>' THEN -1 ELSE 0 END) OVER (ORDER BY position) AS depth
          FROM UNNEST(
            REGEXP_EXTRACT_ALL(SUBSTR(p_type, 8, LENGTH(p_type) - 8), r'`[^`]*`|[<>,]|[^`<>,]+')
          ) AS token WITH OFFSET AS position
        )
      )
      GROUP BY field_number
    )
    ORDER BY field_number
  )
)
OPTIONS (description = {{ description | literal }})
