-- The verdict on each date, and whether its record needs a note. A date that is due waits while its upstream date is
-- about to get a column. In turn it `is_filling`, for flows downstream, until it has columns that it lacks.
SELECT
  *,
  record_is_outdated OR IFNULL(has_news OR has_dependency_news, FALSE)
  OR has_missed_change != IFNULL(had_missed_change, FALSE)
  OR (IFNULL(hold IN ('held', 'in_doubt'), FALSE) AND (stale_reason IS NOT NULL OR failure IS NOT NULL))
  OR rebuild_status IS DISTINCT FROM recorded_status OR (rebuild_status IS NOT NULL AND rebuild_key != recorded_key)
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
  FROM (
    SELECT
      *,
      IFNULL(
        own_verdict NOT IN (
          'held', 'in_doubt', 'history_gone', 'expired', 'below_bound', 'failing', 'lookup_shrank', 'older', 'outdated',
          'kept_before'
        ),
        FALSE
      ) AS wants_build
    FROM (
      SELECT
        *, IF(is_in_scope, `{{ library }}.date_verdict`(partition_date, facts, run, @flow.options), NULL) AS own_verdict
      FROM (
        SELECT
          d.*,
          STRUCT(
            d.built_at,
            d.rebuild,
            IFNULL(d.row_count, 0) AS recorded_rows,
            d.present_rows,
            IFNULL(d.has_own_input, FALSE) AS has_own_input,
            -- Where no history is at stake, a date follows its source in whatever is not routine.
            IFNULL(d.is_changed OR d.has_doubtful_loss OR d.has_missed_change, FALSE) AS is_changed,
            IFNULL(d.is_streaming, FALSE) AS is_streaming,
            d.stale_reason,
            d.hold,
            d.failure_kind AS failure
          ) AS facts,
          STRUCT(
            CURRENT_TIMESTAMP() AS now,
            f.expired_through,
            f.lower_bound,
            MAX(
              IF(
                d.built_at IS NOT NULL AND d.has_own_input AND d.partition_date <= CURRENT_DATE(@flow.options.time_zone),
                d.partition_date,
                NULL
              )
            ) OVER () AS last_built,
            IFNULL(d.source_is_empty, FALSE) AS source_is_empty
          ) AS run
        FROM date_rebuilds AS d
        CROSS JOIN flow_facts AS f
      )
    )
  )
)
