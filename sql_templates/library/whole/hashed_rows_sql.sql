/*
Internal: a query for a `row_hash` of each row of a table, over those of its columns that are among `p_compared`.
*/
{% import 'library/types.sql' as types %}
CREATE OR REPLACE FUNCTION `{{ library }}.hashed_rows_sql`(
  p_table_id STRING, p_columns {{ types.columns }}, p_compared {{ types.columns }}, p_filter STRING
)
RETURNS STRING
AS (
  FORMAT(
    'SELECT FARM_FINGERPRINT(%s) AS row_hash FROM `%s` AS bqtools_row WHERE %s',
    `{{ library }}.row_text_sql`(
      ARRAY(
        SELECT c.name
        FROM UNNEST(p_columns) AS c
        WHERE LOWER(c.name) IN (SELECT LOWER(compared.name) FROM UNNEST(p_compared) AS compared)
      )
    ),
    p_table_id,
    p_filter
  )
)
OPTIONS (description = {{ description | literal }})
