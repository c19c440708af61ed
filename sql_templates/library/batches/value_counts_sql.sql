/*
Internal: a query for how many values a table holds on some dates, by the name of the column or field, at any depth. The
name '' stands for the rows, and has their hash.

With `p_trusts_fills` it reads only the columns that the lookups fill, if each of them names those.
*/
{% import 'library/types.sql' as types %}
CREATE OR REPLACE FUNCTION `{{ library }}.value_counts_sql`(
  p_table_id STRING, p_layout {{ types.layout }}, p_trusts_fills BOOL, p_lookups {{ types.lookups }},
  p_dates ARRAY<DATE>
)
RETURNS STRING
AS (
  FORMAT(
    '''SELECT
      partition_date, LOWER(field) AS name, COUNT(*) AS value_count,
      SUM(CAST(IF(field = '', FARM_FINGERPRINT(text), 0) AS NUMERIC)) AS rows_hash
    FROM (SELECT %s AS partition_date, %s AS text FROM `%s` AS bqtools_row WHERE %s)
    CROSS JOIN UNNEST(ARRAY_CONCAT([''], REGEXP_EXTRACT_ALL(text, %T))) AS field
    GROUP BY partition_date, name''',
    `{{ library }}.day_sql`(p_layout.date_column, p_layout.date_type),
    `{{ library }}.row_text_sql`(
      ARRAY(
        SELECT c.name
        FROM UNNEST(p_layout.columns) AS c
        WHERE
          p_trusts_fills
          AND LOWER(c.name) IN (SELECT LOWER(filled) FROM UNNEST(p_lookups) AS l, UNNEST(l.fills) AS filled)
          AND NOT EXISTS (
            SELECT 1 FROM UNNEST(p_lookups) AS l WHERE ARRAY_LENGTH(l.fills) = 0 AND l.on_change IS DISTINCT FROM 'keep'
          )
      )
    ),
    p_table_id,
    `{{ library }}.dates_filter_sql`(p_layout.date_column, p_layout.date_type, p_dates),
    -- A member of a JSON object, unless it is null or an empty array.
    r'"([^"\\]+)":(?:[^n\[]|\[[^\]])'
  )
)
OPTIONS (description = {{ description | literal }})
