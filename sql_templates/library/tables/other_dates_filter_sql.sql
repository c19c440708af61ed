/*
Internal: a condition for the rows of all dates but the given ones, and for rows with no date. It lists the ranges
between the dates, because BigQuery does not promise to prune on a negation.
*/
CREATE OR REPLACE FUNCTION `{{ library }}.other_dates_filter_sql`(p_column STRING, p_type STRING, p_dates ARRAY<DATE>)
RETURNS STRING
AS ((
  WITH ranges AS (
    SELECT UNIX_DATE(r.start_date) AS first_day, UNIX_DATE(r.end_date) AS last_day
    FROM UNNEST(`{{ library }}.date_ranges`(p_dates, 0)) AS r
    UNION ALL
    SELECT UNIX_DATE(DATE '9999-12-31') + 1 AS first_day, NULL AS last_day
  ),

  gaps AS (
    SELECT
      IFNULL(LAG(ranges.last_day) OVER (ORDER BY ranges.first_day) + 1, UNIX_DATE(DATE '0001-01-01')) AS gap_start,
      ranges.first_day - 1 AS gap_end
    FROM ranges
  )

  SELECT
    FORMAT(
      '(%s OR %s IS NULL)',
      IFNULL(
        STRING_AGG(
          `{{ library }}.range_filter_sql`(
            p_column, p_type, DATE_FROM_UNIX_DATE(gap_start), DATE_FROM_UNIX_DATE(gap_end)
          ),
          ' OR ' ORDER BY gap_start
        ),
        'FALSE'
      ),
      `{{ library }}.quoted`(p_column)
    )
  FROM gaps
  WHERE gap_start <= gap_end
))
OPTIONS (description = {{ description | literal }})
