/*
Internal: dates for a message, such as `2024-01-01 to 2024-01-03, 2024-01-07`. Past 20 ranges it counts the rest.
*/
CREATE OR REPLACE FUNCTION `{{ library }}.dates_text`(p_dates ARRAY<DATE>)
RETURNS STRING
AS ((
  SELECT
    CONCAT(
      STRING_AGG(IF(position < 20, words, NULL), ', ' ORDER BY position),
      IF(COUNT(*) > 20, FORMAT(' and %d more', SUM(IF(position < 20, 0, day_count))), '')
    )
  FROM (
    SELECT
      position,
      DATE_DIFF(r.end_date, r.start_date, DAY) + 1 AS day_count,
      IF(r.start_date = r.end_date, FORMAT('%t', r.start_date), FORMAT('%t to %t', r.start_date, r.end_date)) AS words
    FROM UNNEST(`{{ library }}.date_ranges`(p_dates, 0)) AS r WITH OFFSET AS position
  )
))
OPTIONS (description = {{ description | literal }})
