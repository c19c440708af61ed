/*
Internal: `dates_filter_sql` for a range of any length.
*/
CREATE OR REPLACE FUNCTION `{{ library }}.date_filter_sql`(p_column STRING, p_type STRING, p_start DATE, p_end DATE)
RETURNS STRING
AS (
  IF(
    DATE_DIFF(p_end, p_start, DAY) >= 366,
    `{{ library }}.range_filter_sql`(p_column, p_type, p_start, p_end),
    `{{ library }}.dates_filter_sql`(
      p_column, p_type, GENERATE_DATE_ARRAY(p_start, LEAST(p_end, DATE_ADD(p_start, INTERVAL 366 DAY)))
    )
  )
)
OPTIONS (description = {{ description | literal }})
