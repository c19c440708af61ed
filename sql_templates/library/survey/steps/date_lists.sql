{% import 'library/text/day_lists.sql' as day_lists %}
-- Sorts the dates into lists: by batch, by reason, and by what there is to report of them. Every date is in `all`.
SELECT
  list.purpose,
  list.name,
  ARRAY_AGG(partition_date ORDER BY partition_date) AS dates,
  {{ day_lists.packed('partition_date') }} AS days,
  MIN(batch_number) AS batch_number,
  LOGICAL_OR(is_update) AS is_update,
  MAX(checked_risk) AS lookup_risk,
  LOGICAL_OR(is_rebuild) AS is_rebuild,
  MAX(new_rebuild_status) AS new_rebuild_status,
  MAX(rebuild_bytes) AS rebuild_bytes,
  LOGICAL_OR(present_rows > 0 OR row_count > 0) AS replaces_rows,
  SUM(read_bytes) AS read_bytes,
  LOGICAL_OR(needs_note) AS needs_notes,
  COUNTIF(is_in_scope) AS scope_size,
  STRING_AGG(DISTINCT failure, '\n' ORDER BY failure LIMIT 10) AS failures
FROM (SELECT *, IFNULL(LOGICAL_OR(had_routine_loss) OVER (), FALSE) AS knows_retention FROM batched_dates)
CROSS JOIN
  UNNEST([
    STRUCT('all' AS purpose, '' AS name),
    STRUCT('chosen' AS purpose, IF(is_chosen, '', NULL) AS name),
    STRUCT(
      'history' AS purpose,
      IF((hold IN ('held', 'in_doubt') OR rebuild IN ('held', 'lookup_shrank')) AND present_rows > 0, '', NULL) AS name
    ),
    STRUCT('batch' AS purpose, CAST(batch_number AS STRING) AS name),
    STRUCT('reason' AS purpose, IF(is_chosen, verdict, NULL) AS name),
    STRUCT('report' AS purpose, CASE WHEN NOT is_due THEN verdict WHEN NOT is_chosen THEN 'pending' END AS name),
    STRUCT(
      'report' AS purpose,
      IF(verdict = 'held' AND has_new_routine_loss AND NOT knows_retention, 'first_loss', NULL) AS name
    ),
    STRUCT(
      'report' AS purpose,
      CASE
        WHEN
          NOT is_in_scope AND @flow.options.execution_mode = 'incremental' AND present_rows > 0 AND hold IS NULL
          AND (is_changed OR has_old_definition OR has_old_lookup)
          THEN 'out_of_bounds'
        WHEN is_due OR NOT is_in_scope OR verdict IN ('expired', 'history_gone', 'previous_gone') THEN NULL
        WHEN present_rows > row_count THEN 'gained_rows'
        WHEN present_rows < row_count THEN 'deleted_rows'
      END AS name
    ),
    -- Rows that no run built, or built from inputs of unknown size, may be history that the source no longer has.
    STRUCT(
      'guard' AS purpose,
      IF(
        is_chosen AND present_rows > 0 AND (revision IS NULL OR row_count = 0 OR has_unknown_rows)
        AND verdict != 'decided' AND NOT @flow.sources[OFFSET(0)].may_lose,
        '',
        NULL
      ) AS name
    )
  ]) AS list
WHERE list.name IS NOT NULL
GROUP BY list.purpose, list.name
