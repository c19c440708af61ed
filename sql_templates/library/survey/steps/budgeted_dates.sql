{% import 'library/types.sql' as types with context %}
-- Prices the dates that only a changed definition or lookup makes due, and that no run has admitted yet. They are
-- admitted all together, or wait: for tomorrow's budget, or for a decision if no day's would do. Those that
-- would wait can be kept instead.
SELECT
  * EXCEPT (verdict, is_due),
  CASE
    WHEN NOT asks_budget OR fits THEN verdict
    WHEN keeps_history THEN 'outdated'
    WHEN rebuild_bytes > budget_bytes THEN 'over_rebuild_budget'
    ELSE 'pending'
  END AS verdict,
  is_due AND (NOT asks_budget OR fits) AS is_due,
  CASE WHEN asks_budget AND fits THEN 'admitted' WHEN asks_budget AND keeps_history THEN 'kept' END
    AS new_rebuild_status
FROM (
  SELECT
    *,
    IFNULL(@flow.options.decision = 'rebuild', FALSE) OR rebuild_bytes + spent_bytes <= budget_bytes AS fits
  FROM (
    SELECT
      * EXCEPT (source_bytes, check_bytes),
      source_bytes + IF(lookup_bytes + check_bytes > {{ types.small_bytes }}, lookup_bytes + check_bytes, 0)
        AS rebuild_bytes
    FROM (
      SELECT
        *,
        IFNULL(SUM(IF(asks_budget, added_bytes, 0)) OVER (), 0) AS source_bytes,
        -- The check for lost values reads the old rows and the new, unless the lookups say what they fill.
        CAST(
          IFNULL(
            2 * SUM(IF(asks_budget AND lookup_risk IS NOT NULL AND checks_whole_rows, present_rows, 0)) OVER ()
            * SAFE_DIVIDE(@destination.size_bytes, @destination.row_count),
            0
          ) AS INT64
        ) AS check_bytes
      FROM (
        SELECT
          *,
          previous_bytes + IF(
            @flow.options.batch_days = 1,
            IFNULL(window_bytes, 0),
            LEAST(
              window_bytes,
              IFNULL(
                bytes_reached - LAG(bytes_reached) OVER (PARTITION BY asks_budget ORDER BY partition_date), window_bytes
              )
            )
          ) AS added_bytes
        FROM (
          SELECT
            d.*,
            budget.*,
            IFNULL(d.verdict IN ('transform', 'lookup'), FALSE) AS is_rebuild,
            IFNULL(d.verdict IN ('transform', 'lookup'), FALSE) AND d.rebuild_status IS DISTINCT FROM 'admitted'
              AS asks_budget,
            MAX(d.bytes_so_far) OVER (ORDER BY d.partition_date) AS bytes_reached,
            -- What the transform reads of its own table, going by the day before.
            CAST(
              IFNULL(
                @flow.options.previous_days * LAG(d.present_rows) OVER (ORDER BY d.partition_date)
                * SAFE_DIVIDE(@destination.size_bytes, @destination.row_count),
                0
              ) AS INT64
            ) AS previous_bytes
          FROM judged_dates AS d
          CROSS JOIN (
            SELECT
              LEAST(@flow.options.max_rebuild_gb, @flow.options.max_source_gb) * 1e9 AS budget_bytes,
              compared_bytes + (SELECT IFNULL(SUM(s.bytes), 0) FROM UNNEST(spending) AS s) AS spent_bytes,
              lookup_bytes,
              EXISTS(SELECT 1 FROM UNNEST(@flow.options.lookups) AS l WHERE ARRAY_LENGTH(l.fills) = 0)
                AS checks_whole_rows
            FROM dependency_facts
          ) AS budget
        )
      )
    )
  )
)
