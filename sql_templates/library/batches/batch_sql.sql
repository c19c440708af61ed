/*
Internal: the SQL of one batch, in one job. Dates with at most `p_gap_days` between them share a call of the transform,
which then reads no more than two calls would.

Each call lists every column. If that makes the INSERT too long, it fails as any batch that is too large, and is halved.
*/
{% import 'library/types.sql' as types %}
CREATE OR REPLACE FUNCTION `{{ library }}.batch_sql`(
  p_table_id STRING, p_layout {{ types.layout }}, p_transform_id STRING, p_dates ARRAY<DATE>, p_gap_days INT64,
  p_drops_strays BOOL
)
RETURNS {{ types.batch_sql }}
AS ((
  SELECT AS STRUCT
    ranges,
    `{{ library }}.dates_filter_sql`(p_layout.date_column, p_layout.date_type, p_dates) AS condition,
    IF(
      BYTE_LENGTH(insert_sql) <= 800000,
      insert_sql,
      "SELECT ERROR('Resources exceeded: the INSERT is longer than BigQuery allows.')"
    ) AS insert_sql,
    `{{ library }}.count_sql`(p_table_id, p_layout, p_dates) AS count_sql
  FROM (
    SELECT
      ranges,
      `{{ library }}.insert_sql`(p_table_id, p_layout, p_transform_id, ranges, p_dates, p_drops_strays) AS insert_sql
    FROM (SELECT `{{ library }}.date_ranges`(p_dates, p_gap_days) AS ranges)
  )
))
OPTIONS (description = {{ description | literal }})
