-- Each input among the other dates of its source. One `stands` if it has rows and is not lost. Retention has come as
-- far as `last_retired`, the newest loss before this date that is routine or accepted.
SELECT
  *,
  STRUCT(
    -- Nothing stands between the date and where retention has come to.
    IFNULL(last_standing < last_retired, last_standing IS NULL) AS is_oldest,
    is_only_date,
    -- One of the two newest, which may still be filling.
    is_recent,
    -- If the day before does not stand, the most rows that any earlier date has.
    IF(last_standing < place - 1, most_rows_before, NULL) AS stray_rows_before,
    -- The day before is lost, or has even vanished.
    follows_loss,
    follows_gap,
    -- Retention has taken all of an earlier date piece by piece, and has left nothing before this one but stray rows.
    has_been_trimmed AND IFNULL(2 * most_rows_before < was.row_count, TRUE) AS follows_trimming,
    -- Every date that stands before it has lost rows too, and the newest has not.
    IFNULL(last_whole < last_retired, last_whole IS NULL) AND newest_is_whole AS is_in_thinned_part,
    -- Unless retention has just taken its last date.
    source_is_empty AND NOT (last_retired IS NOT NULL AND lost_one_date) AS source_was_emptied,
    usual_rows
  ) AS around
FROM (
  SELECT
    *,
    MAX(IF(stands, place, NULL)) OVER earlier AS last_standing,
    MAX(IF(stands AND NOT is_smaller, place, NULL)) OVER earlier AS last_whole,
    MAX(IF(is_retired, place, NULL)) OVER earlier AS last_retired,
    MAX(IF(stands, now.row_count, NULL)) OVER earlier AS most_rows_before,
    IFNULL(LOGICAL_OR(is_trimmed) OVER earlier, FALSE) AS has_been_trimmed,
    IFNULL(LOGICAL_OR(is_lost) OVER day_before, FALSE) AS follows_loss,
    IFNULL(LOGICAL_OR(is_lost AND trend = 'gone') OVER day_before, FALSE) AS follows_gap,
    MIN(place) OVER whole_source = MAX(place) OVER whole_source AS is_only_date,
    place >= MAX(place) OVER whole_source - 1 AS is_recent,
    MAX(IF(is_smaller, place, NULL)) OVER whole_source
    < MAX(IF(was.row_count > 0, place, NULL)) OVER whole_source AS newest_is_whole,
    MIN(IF(has_just_gone, place, NULL)) OVER whole_source
    = MAX(IF(has_just_gone, place, NULL)) OVER whole_source AS lost_one_date
  FROM (
    SELECT *, (now.row_count > 0 OR now.is_streaming) AND NOT is_lost AS stands
    FROM (
      SELECT
        *,
        trend = 'gone' AND was.loss IS NULL AS has_just_gone,
        was.loss IN ('expired', 'trimmed', 'accepted') AS is_retired,
        was.loss = 'trimmed' AND trend = 'gone' AS is_trimmed,
        LOGICAL_OR(
          (was.loss IS NOT NULL OR trend = 'gone') AND now.upstream_says IS DISTINCT FROM 'built'
        ) OVER same_input AS is_lost,
        LOGICAL_OR(trend IN ('gone', 'beheaded', 'shrunk')) OVER same_input AS is_smaller
      FROM input_trends
      WINDOW same_input AS (PARTITION BY source, source_date)
    )
  )
  WINDOW
    whole_source AS (PARTITION BY source),
    earlier AS (PARTITION BY source ORDER BY place RANGE BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING),
    day_before AS (PARTITION BY source ORDER BY place RANGE BETWEEN 1 PRECEDING AND 1 PRECEDING)
)
