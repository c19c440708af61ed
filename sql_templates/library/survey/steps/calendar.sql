-- The dates that the flow should have: those of all its sources, reaching back by the look-ahead, with gaps of up to
-- 366 days filled. Only a flow that says so has the days that look back to a source date, and none in the future.
-- The dates of a range count as source dates, and a range with both is filled whole.
SELECT DISTINCT partition_date
FROM (
  SELECT first_date, last_date, LEAD(first_date) OVER (ORDER BY first_date, last_date) AS next_date
  FROM (
    SELECT
      DATE_SUB(s.first_date, INTERVAL IF(s.kind IS NULL, 0, s.lookahead_days) DAY) AS first_date,
      IF(
        @flow.options.spreads_forward AND s.kind IS NOT NULL,
        GREATEST(
          s.last_date, LEAST(DATE_ADD(s.last_date, INTERVAL s.lookback_days DAY), CURRENT_DATE(@flow.options.time_zone))
        ),
        s.last_date
      ) AS last_date
    FROM source_days AS s
    UNION ALL
    SELECT
      GREATEST(first_date, IFNULL(@flow.options.earliest_date, first_date)) AS first_date,
      LEAST(last_date, IFNULL(@flow.options.latest_date, last_date)) AS last_date
    FROM (
      SELECT
        IFNULL(@flow.options.start_date, @flow.options.end_date) AS first_date,
        IFNULL(@flow.options.end_date, @flow.options.start_date) AS last_date
    )
    WHERE @flow.options.execution_mode = 'date_range'
  )
  WHERE first_date IS NOT NULL
)
CROSS JOIN
  UNNEST(
    GENERATE_DATE_ARRAY(
      first_date, IF(DATE_DIFF(next_date, last_date, DAY) BETWEEN 1 AND 367, next_date, last_date)
    )
  ) AS partition_date
