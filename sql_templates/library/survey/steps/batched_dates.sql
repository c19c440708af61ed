-- Cuts the chosen dates into batches: by days, then by source bytes, then by the calls of the transform that they
-- take. One call covers dates whose windows touch. Updates, dates that failed before, and those that a definition or
-- lookup makes due have lanes of their own, in that order. Within each, so do those whose values are checked.
-- With `previous_days`, each date is a lane. A batch's filter names each run of dates, so it has 500 of those at most.
SELECT
  *,
  IF(
    is_chosen,
    DENSE_RANK() OVER (
      PARTITION BY is_chosen
      ORDER BY lane, by_days, by_bytes, DIV(call_number, calls_per_batch), DIV(run_number, 500)
    ),
    NULL
  ) AS batch_number,
  CASE
    WHEN NOT is_chosen OR is_update THEN 0
    ELSE IFNULL(bytes_reached - LAG(bytes_reached) OVER same_call, window_bytes) + previous_bytes
  END AS read_bytes
FROM (
  SELECT
    *,
    COUNTIF(days_skipped > @flow.options.lookback_days + @flow.options.lookahead_days)
      OVER (PARTITION BY is_chosen, lane, by_days, by_bytes ORDER BY partition_date) AS call_number,
    COUNTIF(days_skipped > 0)
      OVER (PARTITION BY is_chosen, lane, by_days, by_bytes ORDER BY partition_date) AS run_number,
    -- Each call is a copy of the transform in one statement, and BigQuery refuses a statement that is too complex.
    LEAST(50, 1 + DIV(50000, @flow.transform_length)) AS calls_per_batch
  FROM (
    SELECT
      *,
      DATE_DIFF(
        partition_date,
        LAG(partition_date) OVER (PARTITION BY is_chosen, lane, by_days, by_bytes ORDER BY partition_date),
        DAY
      ) - 1 AS days_skipped
    FROM (
      SELECT
        *,
        DIV(
          IFNULL(SUM(own_bytes) OVER (PARTITION BY is_chosen, lane, by_days ORDER BY partition_date), 0)
          - IFNULL(own_bytes, 0),
          batch_bytes
        ) AS by_bytes
      FROM (
        SELECT
          *,
          DIV(ROW_NUMBER() OVER (PARTITION BY is_chosen, lane ORDER BY partition_date) - 1, @flow.options.batch_days)
            AS by_days,
          -- Each batch reads the edges of its window again. Those are to stay within a tenth of it.
          GREATEST(50000000000, 10 * IFNULL(MAX(window_bytes - own_bytes) OVER (), 0)) AS batch_bytes
        FROM (
          SELECT
            *,
            CONCAT(
              CASE
                WHEN is_ordered THEN CAST(partition_date AS STRING)
                WHEN is_update THEN '2'
                WHEN failure_kind = 'error' THEN '3'
                WHEN is_rebuild THEN '4'
                ELSE '1'
              END,
              IFNULL(checked_risk, '')
            ) AS lane
          FROM chosen_dates
        )
      )
    )
  )
)
WINDOW same_call AS (PARTITION BY is_chosen, lane, by_days, by_bytes, call_number ORDER BY partition_date)
