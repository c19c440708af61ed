-- The records that need a note, as they should now stand. What a held date cannot take is a missed change from now
-- on. The sample rows in the failures of format 1 are left out.
SELECT
  partition_date,
  IF(built_at IS NULL, [], IFNULL(built_from, [])) AS built_from,
  row_count,
  IF(present_rows != row_count, present_rows, NULL) AS found_rows,
  built_at,
  recorded_at,
  revision,
  NOT is_held AND (is_marked OR stale_reason IS NOT NULL) AS is_stale,
  IF(is_held, NULL, IF(is_marked, 'resumed', stale_reason)) AS stale_reason,
  has_missed_change,
  IF(is_held OR is_marked, NULL, REGEXP_REPLACE(failure, r'(?s), such as .*', '.')) AS failure,
  IF(is_held OR is_marked OR failure IS NULL, NULL, failure_key) AS failure_key,
  built_with,
  follows_changes,
  CASE WHEN is_drained THEN 'drained' WHEN is_budgeted THEN @marks.rebuild_status ELSE rebuild_status END
    AS rebuild_status,
  CASE WHEN is_drained THEN held_key WHEN is_budgeted THEN change_key ELSE rebuild_key END AS rebuild_key,
  lacking_columns,
  is_filling
FROM (
  SELECT
    *,
    IFNULL(hold IN ('held', 'in_doubt'), FALSE) AS is_held,
    partition_date IN UNNEST(@marks.due) AS is_marked,
    partition_date IN UNNEST(@marks.drained) AS is_drained,
    @marks.rebuild_status IS NOT NULL AND verdict IN ('transform', 'lookup') AS is_budgeted
  FROM judged_dates
)
WHERE needs_note OR is_marked OR is_drained OR is_budgeted
