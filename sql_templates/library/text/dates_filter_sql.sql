/*
Internal: a condition that holds for whole days of a partition column. It names only that column and literals, so that
BigQuery can prune, and delete partitions without scanning them; Google documents the latter for an IN list.
*/
CREATE OR REPLACE FUNCTION `{{ library }}.dates_filter_sql`(p_column STRING, p_type STRING, p_dates ARRAY<DATE>)
RETURNS STRING
AS (
  CASE
    WHEN ARRAY_LENGTH(p_dates) = 0 THEN 'FALSE'
    WHEN p_type = 'DATE' AND ARRAY_LENGTH(p_dates) <= 366 THEN (
      SELECT FORMAT('`%s` IN (%s)', p_column, STRING_AGG(FORMAT('%T', one_date), ', ' ORDER BY one_date))
      FROM UNNEST(p_dates) AS one_date
    )
    ELSE (
      SELECT
        FORMAT(
          '(%s)',
          STRING_AGG(
            `{{ library }}.range_filter_sql`(p_column, p_type, r.start_date, r.end_date), ' OR ' ORDER BY r.start_date
          )
        )
      FROM UNNEST(`{{ library }}.date_ranges`(p_dates, 0)) AS r
    )
  END
)
OPTIONS (description = {{ description | literal }})
