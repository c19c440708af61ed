{% import 'library/rules/dates.sql' as dates %}
-- The dates that the state or the table has. Rows that no run of this flow wrote are adopted: they are history, and
-- count as built from whatever was older than they are.
SELECT
  *,
  present_rows > 0 AND (built_at IS NULL OR is_moved OR (is_in_other_table AND row_count = 0)) AS is_adopted,
  -- Emptying a held date by hand settles its doubt, as keeping it does. Losing the whole table does not.
  (is_in_scope AND IFNULL(@flow.options.decision = 'keep_history', FALSE))
  OR (was_emptied AND NOT is_in_other_table AND @inspection.first_date IS NOT NULL) AS accepts_doubt
FROM (
  SELECT
    *,
    present_rows = 0 AND last_found_rows > 0 AS was_emptied,
    present_rows > 0 AND last_found_rows = 0 AS was_restored,
    {{ dates.is_in_scope('partition_date', '@flow.options') }} AS is_in_scope
  FROM (
    SELECT
      partition_date,
      s.inputs, s.built_from, s.row_count, s.built_at, s.recorded_at, s.revision, s.is_stale, s.stale_reason,
      s.has_missed_change, s.failure, s.failure_key, s.built_with, s.follows_changes, s.rebuild_status, s.rebuild_key,
      s.lacking_columns, s.is_filling,
      COALESCE(s.found_rows, s.row_count, 0) AS last_found_rows,
      COALESCE(IF(@inspection.partitions IS NULL, IFNULL(s.found_rows, s.row_count), p.row_count), 0) AS present_rows,
      -- Beside a state, the time of a partition says nothing of who wrote it, or from what.
      IF(
        f.has_records AND NOT IFNULL(@inspection.is_adoption, FALSE), TIMESTAMP_MILLIS(0), p.written_at
      ) AS written_at,
      f.is_moved,
      f.is_reordered,
      f.source_id AS former_source_id,
      f.is_widened,
      f.reads_otherwise,
      f.last_built_at,
      f.format_version < 2 AS is_migrating,
      f.is_other_table
      OR IFNULL(f.table_created_at IS NULL AND s.recorded_at < f.created_at, FALSE) AS is_in_other_table
    FROM (
      SELECT *
      FROM state
      WHERE partition_date IS NOT NULL
      QUALIFY ROW_NUMBER() OVER (PARTITION BY partition_date ORDER BY recorded_at DESC) = 1
    ) AS s
    FULL JOIN (
      SELECT
        CAST(SPLIT(line, ' ')[OFFSET(0)] AS DATE) AS partition_date,
        CAST(SPLIT(line, ' ')[OFFSET(1)] AS INT64) AS row_count,
        TIMESTAMP_MILLIS(CAST(SPLIT(line, ' ')[OFFSET(2)] AS INT64)) AS written_at
      FROM UNNEST(SPLIT(NULLIF(@inspection.partitions, ''), ';')) AS line
    ) AS p USING (partition_date)
    CROSS JOIN flow_facts AS f
  )
)
