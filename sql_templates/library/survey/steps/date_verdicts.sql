-- What each date's own facts say of it.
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
        IFNULL(
          CASE
            WHEN NOT (d.has_old_definition AND IFNULL(d.rebuild IN ('outdated', 'kept_before'), FALSE))
              THEN d.is_changed
            -- The new definition would read NULLs where the old one had values.
            WHEN d.lacks_column = 'permanently' AND d.present_rows > 0 THEN FALSE
            -- It may never have read the other sources, so their changes only ask again.
            WHEN d.rebuild_status = 'kept' THEN d.has_changed_main_input
            ELSE d.is_changed
          END OR d.has_doubtful_loss OR d.has_missed_change,
          FALSE
        ) AS is_changed,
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
