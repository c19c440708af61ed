/*
Internal: dates as ranges, oldest first. Two dates share a range if at most `p_gap_days` days lie between them.
*/
{% import 'library/types.sql' as types %}
CREATE OR REPLACE FUNCTION `{{ library }}.date_ranges`(p_dates ARRAY<DATE>, p_gap_days INT64)
RETURNS {{ types.ranges }}
AS (
  ARRAY(
    SELECT AS STRUCT MIN(one_date) AS start_date, MAX(one_date) AS end_date
    FROM (
      SELECT one_date, COUNTIF(days_skipped > p_gap_days) OVER (ORDER BY one_date) AS range_number
      FROM (
        SELECT one_date, DATE_DIFF(one_date, LAG(one_date) OVER (ORDER BY one_date), DAY) - 1 AS days_skipped
        FROM UNNEST(p_dates) AS one_date
      )
    )
    GROUP BY range_number
    ORDER BY start_date
  )
)
OPTIONS (description = {{ description | literal }})
