/*
Internal: a query for the shards of `project.dataset.prefix`. `__TABLES__` is free, has modification times, and works
past 1,000 tables.
*/
{% import 'library/ids.sql' as ids %}
CREATE OR REPLACE FUNCTION `{{ library }}.shards_sql`(p_prefix_id STRING)
RETURNS STRING
AS (
  FORMAT(
    r'''SELECT * FROM (
      SELECT
        SAFE.PARSE_DATE('%%Y%%m%%d', RIGHT(table_id, 8)) AS source_date,
        CASE LEFT(table_id, GREATEST(LENGTH(table_id) - 8, 0)) WHEN %T THEN 1 WHEN %T THEN 2 WHEN %T THEN 3 END AS kind,
        table_id, row_count, size_bytes, TIMESTAMP_MILLIS(last_modified_time) AS modified_at
      FROM `%s.__TABLES__`
      WHERE type = 1 AND REGEXP_CONTAINS(table_id, r'\d{8}$')
    )
    WHERE source_date IS NOT NULL AND kind IS NOT NULL''',
    {{ ids.name('p_prefix_id') }},
    CONCAT({{ ids.name('p_prefix_id') }}, 'fresh_'),
    CONCAT({{ ids.name('p_prefix_id') }}, 'intraday_'),
    {{ ids.dataset('p_prefix_id') }}
  )
)
OPTIONS (description = {{ description | literal }})
