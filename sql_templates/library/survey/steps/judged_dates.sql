-- The verdict on each date, and whether its record needs a note. A date that is due waits while its upstream date is
-- about to get a column. In turn it `is_filling`, for flows downstream, until it has columns that it lacks.
SELECT
  *,
  record_is_outdated OR IFNULL(has_news OR has_dependency_news, FALSE)
  OR has_missed_change != IFNULL(had_missed_change, FALSE)
  OR (IFNULL(hold IN ('held', 'in_doubt'), FALSE) AND (stale_reason IS NOT NULL OR failure IS NOT NULL))
  OR rebuild_status IS DISTINCT FROM recorded_status
  OR (rebuild_key IS NOT NULL AND rebuild_key IS DISTINCT FROM recorded_key)
  OR is_filling != was_filling OR IFNULL(ARRAY_LENGTH(recorded_lacking_columns) > ARRAY_LENGTH(lacking_columns), FALSE)
    AS needs_note
FROM (
  SELECT
    *,
    IF(wants_build AND lacks_column = 'temporarily', 'awaits_upstream', own_verdict) AS verdict,
    wants_build AND lacks_column IS DISTINCT FROM 'temporarily' AS is_due,
    IF(has_old_definition, IFNULL(recorded_lacking_columns, []), []) AS lacking_columns,
    has_old_definition AND IFNULL(ARRAY_LENGTH(recorded_lacking_columns) > 0, FALSE) AND IF(
      @flow.options.execution_mode = 'incremental', wants_build OR IFNULL(own_verdict = 'failing', FALSE), was_filling
    ) AS is_filling
  FROM ordered_verdicts
)
