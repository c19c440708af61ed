/*
Internal: an array subquery that lists which of the given tables exist. Reading `__TABLES__` is free.
*/
{% import 'library/metadata/result_cache.sql' as result_cache %}
CREATE OR REPLACE FUNCTION `{{ library }}.tables_sql`(p_ids ARRAY<STRING>)
RETURNS STRING
AS (
  `{{ library }}.by_dataset_sql`(
    p_ids,
    '''SELECT
      CONCAT(%T, '.', table_id) AS id, type = 1 AS is_table, row_count, size_bytes,
      TIMESTAMP_MILLIS(creation_time) AS created_at, TIMESTAMP_MILLIS(last_modified_time) AS modified_at
    FROM `%s.__TABLES__` WHERE table_id IN UNNEST(%T) AND {{ result_cache.bypass }}'''
  )
)
OPTIONS (description = {{ description | literal }})
