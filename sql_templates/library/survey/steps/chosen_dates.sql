-- The dates that this run builds. Under a cap the oldest go first, and a date with no input of its own is free. Dates
-- that may be due on every run go last and take turns, so that they starve neither the others nor each other.
SELECT
  *,
  is_due AND IFNULL(
    @flow.options.execution_mode != 'incremental'
    OR COUNTIF(facts.has_own_input) OVER (PARTITION BY is_due ORDER BY turn, partition_date)
    <= @flow.options.max_dates_per_run,
    TRUE
  ) AS is_chosen
FROM (
  SELECT
    *,
    IFNULL(verdict NOT IN ('held', 'in_doubt', 'history_gone', 'expired', 'below_bound', 'failing'), FALSE) AS is_due,
    CASE
      WHEN failure_kind = 'error' THEN UNIX_MICROS(run.now)
      WHEN verdict IN ('streaming', 'additional') THEN IFNULL(UNIX_MICROS(built_at), 1)
      ELSE 0
    END AS turn
  FROM judged_dates
)
