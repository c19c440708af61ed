{% import 'library/types.sql' as types with context %}
-- The dates that this run builds. Under a cap the oldest go first, and a date with no input of its own is free. Those
-- that a definition or lookup makes due follow the ordinary ones. Dates that may be due on every run go last and take
-- turns, so that they starve neither the others nor each other. With `previous_days` all go in order, as many as a
-- script has time for.
SELECT
  *,
  is_due AND IFNULL(
    @flow.options.execution_mode != 'incremental'
    OR COUNTIF(facts.has_own_input) OVER (PARTITION BY is_due ORDER BY turn, partition_date)
    <= @flow.options.max_dates_per_run,
    TRUE
  ) AND NOT (
    is_ordered AND @flow.options.execution_mode = 'incremental'
    AND COUNTIF(is_due) OVER (ORDER BY partition_date) > {{ types.max_batches }}
  ) AS is_chosen,
  IF(is_update OR verdict = 'decided', NULL, lookup_risk) AS checked_risk
FROM (
  SELECT
    *,
    IFNULL(
      verdict = 'settle' AND TO_JSON_STRING(@flow.options.settle_updates) LIKE '{"%'
      AND IFNULL(rebuild NOT IN ('transform', 'lookup'), TRUE),
      FALSE
    ) AS is_update,
    CASE
      WHEN is_ordered THEN 0
      WHEN failure_kind = 'error' THEN UNIX_MICROS(run.now)
      WHEN verdict IN ('streaming', 'additional') THEN IFNULL(UNIX_MICROS(built_at), 2)
      WHEN is_rebuild THEN 1
      ELSE 0
    END AS turn
  FROM budgeted_dates
)
