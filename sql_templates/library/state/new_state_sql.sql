/*
Internal: a query for the contents of a new state table, which are its lock row alone.
*/
{% import 'library/types.sql' as types %}
CREATE OR REPLACE FUNCTION `{{ library }}.new_state_sql`()
RETURNS STRING
AS (
  '''SELECT
    CAST(NULL AS DATE) AS partition_date, CAST([] AS {{ types.inputs }}) AS inputs,
    CAST(NULL AS INT64) AS row_count, CAST(NULL AS TIMESTAMP) AS built_at, CAST(NULL AS TIMESTAMP) AS recorded_at,
    CAST(NULL AS STRING) AS revision, CAST(NULL AS BOOL) AS is_stale,
    CAST(NULL AS STRING) AS failure, CAST(NULL AS STRING) AS failure_key,
    1 AS format_version, 'nobody' AS writer, CAST(NULL AS TIMESTAMP) AS lease_expires_at,
    CAST(NULL AS DATE) AS lower_bound'''
)
OPTIONS (description = {{ description | literal }})
