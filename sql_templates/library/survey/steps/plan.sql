{% import 'library/types.sql' as types with context %}
{% import 'library/batches/overruns.sql' as overruns %}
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
        || IF(
          @flow.options.previous_days > 0,
          'Run a shorter date_range: incremental runs then build the dates after it.',
          'Raise batch_days, or set max_dates_per_run.'
        )
      )
    ELSE STRUCT(
      IFNULL(chosen, []) AS dates,
      IFNULL(reasons, []) AS reasons,
      IFNULL(batches, []) AS batches,
      IFNULL(guarded, '') AS guarded,
      IFNULL(history, []) AS history,
      source_bytes,
      ARRAY_CONCAT(
        `{{ library }}.source_findings`(
          @flow, @observation.sources, IF(is_refused, capped_bytes, NULL), ARRAY_LENGTH(chosen)
        ),
        `{{ library }}.dependency_findings`(IF(f.has_records, w.touched_ids, NULL), w.edited_ids, w.unlisted_names),
        IF(overrun_message IS NULL, [], [{{ overruns.finding('overrun_message') | indent(8) }}]),
        IFNULL(findings, []),
        ARRAY(
          SELECT AS STRUCT
            'unproved' AS code, 'note' AS level, ARRAY<DATE>[] AS dates, caveat AS message,
            CAST(NULL AS STRING) AS detail
          FROM UNNEST(@flow.options.caveats) AS caveat
          WHERE @flow.options.dry_run
          ORDER BY caveat
        )
      ) AS findings,
      is_refused OR overrun_message IS NOT NULL AS is_refused,
      rebuild_status,
      -- A date's record must name what it was built with, also of a lookup that may change at any time unseen.
      IF(
        IFNULL(ARRAY_LENGTH(chosen), 0) = 0 OR @flow.options.dry_run, w.touched, ARRAY_CONCAT(w.touched, w.unversioned)
      ) AS touched,
      w.built_with,
      needs_notes OR flow_has_news OR rebuild_status IS NOT NULL OR w.has_compared AS needs_notes,
      -- The state is taken at its word, which saves two billed reads, unless free metadata gives cause to doubt it.
      -- Nor is history rebuilt on its word, since rows that were changed by hand would go.
      flow_has_news OR admits_rebuild OR f.has_failures OR NOT f.has_records
      OR f.recorded_rows != IFNULL(@destination.row_count, 0)
      OR f.table_created_at IS DISTINCT FROM @destination.created_at
      OR (has_expired_dates AND f.table_modified_at IS DISTINCT FROM @destination.modified_at) AS needs_inspection,
      IFNULL(IF(@inspection.partitions IS NULL, f.writer, @inspection.writer), 'nobody') AS writer,
      f.format_version,
      f.is_damaged,
      STRUCT(
        @flow.source_id AS source_id,
        f.new_source_options AS source_options,
        f.new_sources_key AS sources_key,
        f.lower_bound,
        f.created_at AS table_created_at,
        f.modified_at AS table_modified_at,
        f.expiry_seconds,
        w.contents,
        IF(
          charged_bytes > 0,
          ARRAY_CONCAT(w.spending, [STRUCT(CURRENT_TIMESTAMP() AS spent_at, charged_bytes AS bytes)]),
          w.spending
        ) AS spending
      ) AS facts
    )
  END AS plan
FROM (
  SELECT
    *,
    @flow.options.execution_mode = 'incremental' AND capped_bytes > @flow.options.max_source_gb * 1e9 AS is_refused,
    w.compared_bytes + IF(admits_rebuild AND NOT is_asked, rebuild_bytes, 0) AS charged_bytes,
    -- An expiry that was lifted shows only in the table's modification time.
    f.has_records AND (
      f.is_other_table OR f.is_moved OR f.is_reordered OR f.format_version < {{ stored_format }}
      OR f.sources_key IS DISTINCT FROM f.new_sources_key
      OR f.expiry_seconds IS DISTINCT FROM f.recorded_expiry_seconds
      OR (has_expired_dates AND f.modified_at IS DISTINCT FROM f.table_modified_at)
    ) AS flow_has_news
  FROM (
    SELECT
      ARRAY_AGG(IF(purpose = 'reason', STRUCT(name AS reason, days), NULL) IGNORE NULLS) AS reasons,
      ARRAY_AGG(
        IF(
          purpose = 'batch',
          STRUCT(dates, is_update, replaces_rows, lookup_risk, CAST(NULL AS INT64) AS probes_left),
          NULL
        )
        IGNORE NULLS ORDER BY batch_number
      ) AS batches,
      ARRAY_CONCAT_AGG(IF(purpose = 'chosen', dates, NULL)) AS chosen,
      MAX(IF(purpose = 'guard', days, NULL)) AS guarded,
      ARRAY_CONCAT_AGG(IF(purpose = 'history', dates, NULL)) AS history,
      ARRAY_AGG(IF(purpose = 'report', finding, NULL) IGNORE NULLS ORDER BY name) AS findings,
      IFNULL(SUM(IF(purpose = 'batch', read_bytes, 0)), 0) AS source_bytes,
      -- What the budget has admitted does not count toward max_source_gb again.
      IFNULL(SUM(IF(purpose = 'batch' AND (is_asked OR NOT is_rebuild), read_bytes, 0)), 0) AS capped_bytes,
      MAX(new_rebuild_status) AS rebuild_status,
      COUNTIF(new_rebuild_status = 'admitted') > 0 AS admits_rebuild,
      IFNULL(LOGICAL_OR(is_asked), FALSE) AS is_asked,
      MAX(rebuild_bytes) AS rebuild_bytes,
      COUNTIF(needs_notes) > 0 AS needs_notes,
      COUNTIF(purpose = 'report' AND name = 'expired') > 0 AS has_expired_dates,
      MAX(scope_size) AS scope_size
    FROM (
      SELECT
        *,
        IFNULL(@flow.options.decision = 'rebuild', FALSE) AS is_asked,
        `{{ library }}.date_finding`(
          name,
          IF(purpose = 'report', dates, []),
          IF(
            name = 'failing',
            failures,
            FORMAT('up to %.3f GB (about $%.2f at list price)', rebuild_bytes / 1e9, rebuild_bytes / POW(2, 40) * 6.25)
          )
        ) AS finding
      FROM date_lists
    )
  )
  CROSS JOIN (SELECT facts AS f FROM flow_facts AS facts)
  CROSS JOIN (SELECT facts AS w FROM dependency_facts AS facts)
  CROSS JOIN standing_overrun
)
