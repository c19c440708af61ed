-- What has become of each input. `place` orders a source's partitions: all days of a month have the same.
SELECT
  *,
  IF(is_watched, `{{ library }}.input_trend`(was, now, source_is_empty), 'whole') AS trend,
  UNIX_DATE(
    CASE
      WHEN was.days = 1 THEN source_date
      WHEN was.days <= 31 THEN DATE_TRUNC(source_date, MONTH)
      ELSE DATE_TRUNC(source_date, YEAR)
    END
  ) AS place
FROM (
  SELECT
    *,
    NOT LOGICAL_OR(now.row_count > 0 OR now.is_streaming) OVER (PARTITION BY source) AS source_is_empty,
    CAST(AVG(NULLIF(now.row_count, 0)) OVER (PARTITION BY source) AS INT64) AS usual_rows
  FROM paired_inputs
)
