-- The calls of the transform and the source bytes in their windows: one for each date, with a NULL margin, and the
-- wider ones for each margin that might serve. Wider calls of one chunk are joined where they touch. A flow that is
-- always called for one day has no wider ones.
SELECT
  c.margin_days,
  c.chunk_number,
  c.start_date,
  c.end_date,
  SUM(
    IF(
      DATE_DIFF(s.first_date, c.end_date, DAY) <= s.lookahead_days
      AND DATE_DIFF(c.start_date, s.last_date, DAY) <= s.lookback_days,
      s.size_bytes,
      0
    )
  ) AS size_bytes
FROM (
  SELECT margin_days, chunk_number, MIN(first_date) AS start_date, MAX(last_date) AS end_date
  FROM (
    SELECT
      *,
      COUNTIF(margin_days IS NULL OR @flow.options.batch_days = 1 OR days_apart > 1)
        OVER (PARTITION BY margin_days, chunk_number ORDER BY partition_date) AS call_number
    FROM (
      SELECT
        *,
        DATE_DIFF(
          first_date, LAG(last_date) OVER (PARTITION BY margin_days, chunk_number ORDER BY partition_date), DAY
        ) AS days_apart
      FROM (
        SELECT
          partition_date,
          chunk_number,
          NULLIF(margin, -1) AS margin_days,
          GREATEST(earliest, DATE_SUB(partition_date, INTERVAL GREATEST(margin, 0) DAY)) AS first_date,
          LEAST(latest, DATE_ADD(partition_date, INTERVAL GREATEST(margin, 0) DAY)) AS last_date
        FROM chosen_dates
        CROSS JOIN
          UNNEST(
            CASE
              WHEN @flow.options.batch_days = 1 THEN [-1, 0]
              WHEN @settings.margin_days IS NULL THEN [-1, 1, 7, 31, 366]
              ELSE [-1, @settings.margin_days]
            END
          ) AS margin
      )
    )
  )
  GROUP BY margin_days, chunk_number, call_number
) AS c
CROSS JOIN source_days AS s
GROUP BY c.margin_days, c.chunk_number, c.start_date, c.end_date
