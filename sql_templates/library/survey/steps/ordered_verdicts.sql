{% import 'library/rules/dates.sql' as dates %}
-- With `previous_days`, each date is built from those before it. So it is due when an earlier one is, and it waits
-- while an earlier one cannot be built. A held date cannot follow, and so misses the change.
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
        WHEN is_cut_off AND wants_build
          THEN IF(own_verdict IN ('changed', 'streaming') OR present_rows = 0, 'previous_gone', 'held')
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
          WHEN NOT wants_rebuild THEN followed_rebuild
        END AS passed_on
      FROM (
        SELECT
          *,
          IFNULL(
            LOGICAL_OR((moves_later_dates AND NOT wants_rebuild) OR (can_follow AND is_behind)) OVER earlier, FALSE
          ) AS follows_change,
          IFNULL(LOGICAL_OR(moves_later_dates AND rebuild_status = 'admitted') OVER earlier, FALSE) AS follows_admitted,
          MAX(IF(moves_later_dates, own_verdict, NULL)) OVER earlier AS followed_rebuild
        FROM previous_dates
        WINDOW earlier AS ({{ dates.earlier }})
      )
    )
  )
  WINDOW earlier AS ({{ dates.earlier }})
)
