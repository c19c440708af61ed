{% import 'library/rules/dates.sql' as dates %}
-- How each date stands with those before it, for a flow with `previous_days`.
--
-- It `is_behind` if an earlier one has been built, restored or adopted since it was. A deletion by hand is not
-- followed. It `is_cut_off` if a date that is gone for good lies just before it, or nothing stands between the two.
SELECT
  *,
  is_ordered AND wants_build AND NOT is_cut_off AS moves_later_dates,
  is_ordered AND is_in_scope AND built_at IS NOT NULL AND NOT is_cut_off
  AND NOT IFNULL(partition_date <= run.expired_through, FALSE) AND (
    IFNULL(own_verdict, '') IN ('', 'settle', 'older', 'outdated', 'kept_before')
    OR (wants_rebuild AND rebuild_status IS DISTINCT FROM 'admitted')
  ) AS can_follow
FROM (
  SELECT
    *,
    IFNULL(
      MAX(IF(revision IS NULL, NULL, built_at)) OVER earlier >= built_at
      OR MAX(IF(present_rows = row_count, recorded_at, NULL)) OVER earlier > recorded_at,
      FALSE
    ) AS is_behind,
    is_ordered AND @flow.options.decision IS DISTINCT FROM 'rebuild'
    AND '*' NOT IN UNNEST(@flow.options.allow_history_loss) AND IFNULL(
      DATE_DIFF(partition_date, MAX(gone_date) OVER earlier, DAY) <= @flow.options.previous_days
      OR MAX(gone_date) OVER earlier > IFNULL(MAX(standing_date) OVER earlier, DATE '0001-01-01'),
      FALSE
    ) AS is_cut_off
  FROM (
    SELECT
      *,
      @flow.options.previous_days > 0 AS is_ordered,
      IFNULL(own_verdict IN ('transform', 'lookup'), FALSE) AS wants_rebuild,
      IF(row_count > 0 AND present_rows = 0 AND NOT wants_build, partition_date, NULL) AS gone_date,
      IF(present_rows > 0 OR row_count = 0, partition_date, NULL) AS standing_date
    FROM date_verdicts
  )
  WINDOW earlier AS ({{ dates.earlier }})
)
