-- One row: the lock row and the totals of the state, and how the flow and its table differ from what they say.
SELECT
  *,
  IFNULL(source_id != @flow.source_id AND source_id NOT IN UNNEST(@flow.options.additional_sources), FALSE) AS is_moved,
  -- Its own source has become one of the others, as when a union gets a new first member.
  IFNULL(source_id != @flow.source_id AND source_id IN UNNEST(@flow.options.additional_sources), FALSE) AS is_reordered,
  (SELECT COUNT(*) > 0 FROM widened_windows) AS is_widened,
  IFNULL(source_options != new_source_options OR sources_key != new_sources_key, FALSE) AS reads_otherwise,
  table_created_at IS NOT NULL AND table_created_at IS DISTINCT FROM created_at AS is_other_table,
  DATE(TIMESTAMP_SUB(CURRENT_TIMESTAMP(), INTERVAL expiry_seconds SECOND), 'UTC') AS expired_through
FROM (
  SELECT
    MAX(writer) AS writer,
    MAX(format_version) AS format_version,
    MAX(source_id) AS source_id,
    MAX(sources_key) AS sources_key,
    (
      SELECT TO_HEX(MD5(STRING_AGG(FORMAT('%s %t', named.id, UNIX_MILLIS(named.created_at)), ' ' ORDER BY named.id)))
      FROM UNNEST(@flow.sources) AS named
    ) AS new_sources_key,
    MAX(source_options) AS source_options,
    TO_JSON_STRING(
      STRUCT(
        @flow.options.additional_sources, @flow.options.export_types, @flow.options.daily_supersedes,
        @flow.options.lookback_days, @flow.options.lookahead_days, @flow.options.time_zone, @flow.options.wider_windows
      )
    ) AS new_source_options,
    MAX(built_at) AS last_built_at,
    MAX(table_created_at) AS table_created_at,
    MAX(table_modified_at) AS table_modified_at,
    MAX(s.expiry_seconds) AS recorded_expiry_seconds,
    IF(@inspection.partitions IS NULL, MAX(s.expiry_seconds), @inspection.expiry_seconds) AS expiry_seconds,
    IF(@inspection.partitions IS NULL, MAX(table_created_at), @inspection.created_at) AS created_at,
    IF(@inspection.partitions IS NULL, MAX(table_modified_at), @inspection.modified_at) AS modified_at,
    COUNT(partition_date) > 0 AS has_records,
    COUNTIF(partition_date IS NULL) != 1 OR MAX(writer) IS NULL
    OR COUNT(partition_date) != COUNT(DISTINCT partition_date) AS is_damaged,
    COUNT(failure_key) > 0 AS has_failures,
    IFNULL(SUM(IFNULL(found_rows, row_count)), 0) AS recorded_rows,
    CASE
      WHEN @flow.options.execution_mode = 'full' THEN NULL
      WHEN COUNT(partition_date) = 0
        THEN IFNULL(
          @inspection.first_date, IF(@flow.options.execution_mode = 'date_range', @flow.options.start_date, NULL)
        )
      WHEN @inspection.is_adoption THEN LEAST(MAX(s.lower_bound), @inspection.first_date)
      ELSE MAX(s.lower_bound)
    END AS lower_bound
  FROM state AS s
)
