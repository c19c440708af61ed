{% import 'library/types.sql' as types with context %}
-- The plan, in one row. Past a limit it raises, since the lists would not fit into a variable.
SELECT
  CASE
    WHEN f.format_version > {{ stored_format }}
      THEN ERROR('A newer bqtools library wrote the state table. Deploy that version again.')
    WHEN f.is_moved AND @flow.options.execution_mode != 'full'
      THEN ERROR(
        FORMAT(
          '%s is built from %s, not from %s. Choose another destination, or move the flow with execution_mode full.',
          @flow.destination_id, f.source_id, @flow.source_id
        )
      )
    WHEN scope_size > {{ types.max_dates }}
      THEN ERROR(
        'The calendar has more than {{ types.max_dates }} days, the most that a flow can track. '
        || 'Set earliest_date or latest_date.'
      )
    WHEN ARRAY_LENGTH(batches) > {{ types.max_batches }}
      THEN ERROR(
        'The run would take more than {{ types.max_batches }} batches, more than a script has time for. '
        || 'Raise batch_days, or set max_dates_per_run.'
      )
    ELSE STRUCT(
      IFNULL(chosen, []) AS dates,
      IFNULL(reasons, []) AS reasons,
      IFNULL(batches, []) AS batches,
      IFNULL(guarded, []) AS guarded,
      IFNULL(history, []) AS history,
      source_bytes,
      ARRAY_CONCAT(
        `{{ library }}.source_findings`(
          @flow, @observation.sources, IF(is_refused, source_bytes, NULL), ARRAY_LENGTH(chosen)
        ),
        IFNULL(findings, [])
      ) AS findings,
      is_refused,
      needs_notes OR flow_has_news AS needs_notes,
      -- The state is taken at its word, which saves two billed reads, unless free metadata gives cause to doubt it.
      flow_has_news OR f.has_failures OR NOT f.has_records
      OR f.recorded_rows != IFNULL(@destination.row_count, 0)
      OR f.table_created_at IS DISTINCT FROM @destination.created_at
      OR (has_expired_dates AND f.table_modified_at IS DISTINCT FROM @destination.modified_at) AS needs_inspection,
      IFNULL(IF(@inspection.partitions IS NULL, f.writer, @inspection.writer), 'nobody') AS writer,
      f.format_version,
      f.is_damaged,
      STRUCT(
        @flow.source_id AS source_id,
        TO_JSON_STRING(
          STRUCT(
            @flow.options.additional_sources, @flow.options.export_types, @flow.options.daily_supersedes,
            @flow.options.lookback_days, @flow.options.lookahead_days, @flow.options.time_zone
          )
        ) AS source_options,
        new_sources_key AS sources_key,
        f.lower_bound,
        f.created_at AS table_created_at,
        f.modified_at AS table_modified_at,
        f.expiry_seconds
      ) AS facts
    )
  END AS plan
FROM (
  SELECT
    *,
    @flow.options.execution_mode = 'incremental' AND source_bytes > @flow.options.max_source_gb * 1e9 AS is_refused,
    -- An expiry that was lifted shows only in the table's modification time.
    f.has_records AND (
      f.is_other_table OR f.is_moved OR f.format_version < {{ stored_format }}
      OR f.sources_key IS DISTINCT FROM new_sources_key
      OR f.expiry_seconds IS DISTINCT FROM f.recorded_expiry_seconds
      OR (has_expired_dates AND f.modified_at IS DISTINCT FROM f.table_modified_at)
    ) AS flow_has_news
  FROM (
    SELECT
      ARRAY_AGG(IF(purpose = 'reason', STRUCT(name AS reason, dates), NULL) IGNORE NULLS) AS reasons,
      ARRAY_AGG(
        IF(purpose = 'batch', STRUCT(dates, is_update, replaces_rows, CAST(NULL AS INT64) AS probes_left), NULL)
        IGNORE NULLS ORDER BY batch_number
      ) AS batches,
      ARRAY_CONCAT_AGG(IF(purpose = 'chosen', dates, NULL)) AS chosen,
      ARRAY_CONCAT_AGG(IF(purpose = 'guard', dates, NULL)) AS guarded,
      ARRAY_CONCAT_AGG(IF(purpose = 'history', dates, NULL)) AS history,
      ARRAY_AGG(IF(purpose = 'report', finding, NULL) IGNORE NULLS ORDER BY name) AS findings,
      IFNULL(SUM(IF(purpose = 'batch', read_bytes, 0)), 0) AS source_bytes,
      COUNTIF(needs_notes) > 0 AS needs_notes,
      COUNTIF(purpose = 'report' AND name = 'expired') > 0 AS has_expired_dates,
      MAX(scope_size) AS scope_size
    FROM (
      SELECT *, `{{ library }}.date_finding`(name, IF(purpose = 'report', dates, []), failures) AS finding
      FROM date_lists
    )
  )
  CROSS JOIN (SELECT facts AS f FROM flow_facts AS facts)
  CROSS JOIN (
    SELECT
      TO_HEX(MD5(STRING_AGG(FORMAT('%s %t', s.id, UNIX_MILLIS(s.created_at)), ' ' ORDER BY s.id))) AS new_sources_key
    FROM UNNEST(@flow.sources) AS s
  )
)
