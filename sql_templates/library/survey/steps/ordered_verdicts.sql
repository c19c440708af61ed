{% set has_verdict = "IFNULL(own_verdict, '') IN " %}
{% set rebuilds = "('transform', 'lookup')" %}
{% set earlier = 'WINDOW earlier AS (ORDER BY partition_date ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)' %}
-- With `previous_days`, each date is built from those before it. So it is due when an earlier one is, or has been built
-- since, and it waits while an earlier one cannot be built. It keeps its rows if the days before it are gone.
SELECT
  * EXCEPT (own_verdict, wants_build, ordered_verdict, is_wanted, has_missed_change, misses_change, is_blocked),
  IF(is_wanted AND is_blocked, 'awaits_previous', ordered_verdict) AS own_verdict,
  is_wanted AND NOT is_blocked AS wants_build,
  has_missed_change OR misses_change AS has_missed_change
FROM (
  SELECT
    *,
    is_ordered AND IFNULL(
      LOGICAL_OR(ordered_verdict = 'failing' OR (is_wanted AND lacks_column = 'temporarily')) OVER earlier, FALSE
    ) AS is_blocked
  FROM (
    SELECT
      *,
      CASE
        WHEN is_cut_off AND wants_build AND (own_verdict IN ('changed', 'streaming') OR present_rows = 0)
          THEN 'previous_gone'
        WHEN is_cut_off AND wants_build THEN 'held'
        WHEN misses_change THEN 'in_doubt'
        ELSE IFNULL(passed_on, own_verdict)
      END AS ordered_verdict,
      (wants_build AND NOT is_cut_off) OR passed_on IS NOT NULL AS is_wanted
    FROM (
      SELECT
        *,
        follows_change AND IFNULL(hold = 'held' AND own_verdict = 'held', FALSE) AND NOT accepts_doubt
        AND @flow.options.execution_mode = 'incremental' AS misses_change,
        CASE
          WHEN follows_change AND own_verdict = 'failing' THEN 'retry'
          WHEN NOT can_follow THEN NULL
          WHEN follows_change OR is_behind OR follows_admitted THEN 'previous'
          -- What the budget has yet to admit is priced with all that follows from it.
          WHEN NOT {{ has_verdict }}{{ rebuilds }} THEN followed_rebuild
        END AS passed_on
      FROM (
        SELECT
          *,
          IFNULL(
            LOGICAL_OR(
              (moves_later_dates AND NOT {{ has_verdict }}{{ rebuilds }}) OR (can_follow AND is_behind)
            ) OVER earlier,
            FALSE
          ) AS follows_change,
          IFNULL(LOGICAL_OR(moves_later_dates AND rebuild_status = 'admitted') OVER earlier, FALSE) AS follows_admitted,
          MAX(IF(moves_later_dates, own_verdict, NULL)) OVER earlier AS followed_rebuild
        FROM (
          SELECT
            *,
            is_ordered AND wants_build AND NOT is_cut_off AS moves_later_dates,
            is_ordered AND is_in_scope AND built_at IS NOT NULL AND NOT is_cut_off
            AND NOT IFNULL(partition_date <= run.expired_through, FALSE) AND (
              {{ has_verdict }}('', 'settle', 'older', 'outdated', 'kept_before')
              OR ({{ has_verdict }}{{ rebuilds }} AND rebuild_status IS DISTINCT FROM 'admitted')
            ) AS can_follow
          FROM (
            SELECT
              *,
              -- `recorded_at` moves when rows are restored or adopted. A deletion by hand is not followed.
              IFNULL(
                MAX(IF(revision IS NULL, NULL, built_at)) OVER earlier >= built_at
                OR MAX(IF(present_rows = row_count, recorded_at, NULL)) OVER earlier > recorded_at,
                FALSE
              ) AS is_behind,
              -- A date that is gone for good lies just before it, or nothing stands between the two.
              is_ordered AND @flow.options.decision IS DISTINCT FROM 'rebuild'
              AND '*' NOT IN UNNEST(@flow.options.allow_history_loss) AND IFNULL(
                DATE_DIFF(partition_date, MAX(gone_date) OVER earlier, DAY) <= @flow.options.previous_days
                OR MAX(gone_date) OVER earlier > IFNULL(MAX(standing_date) OVER earlier, DATE '0001-01-01'),
                FALSE
              ) AS is_cut_off
            FROM (
              SELECT
                *,
                @flow.options.previous_days > 0 AS is_ordered,
                IF(row_count > 0 AND present_rows = 0 AND NOT wants_build, partition_date, NULL) AS gone_date,
                IF(present_rows > 0 OR row_count = 0, partition_date, NULL) AS standing_date
              FROM date_verdicts
            )
            {{ earlier }}
          )
        )
        {{ earlier }}
      )
    )
  )
  {{ earlier }}
)
