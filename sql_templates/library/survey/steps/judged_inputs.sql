-- Which inputs are lost. A day can speak for the next only once its own loss is ruled out, so that takes two passes.
SELECT *, LOGICAL_OR(loss IS NOT NULL) OVER (PARTITION BY partition_date) AS date_has_loss
FROM (
  SELECT
    *,
    CASE
      WHEN is_halved THEN IF(accepts_doubt, 'accepted', 'doubtful')
      WHEN
        suspected_loss = 'doubtful' AND now.upstream_says IS DISTINCT FROM 'lost'
        AND `{{ library }}.is_deletion`(was, day_before_rows, skips_one_day)
        THEN NULL
      WHEN suspected_loss = 'shrunk' AND accepts_doubt THEN 'trimmed'
      WHEN suspected_loss = 'doubtful' AND accepts_doubt THEN 'accepted'
      ELSE suspected_loss
    END AS loss
  FROM (
    SELECT
      *,
      MIN(IF(stands AND suspected_loss IS NULL, now.row_count, 0)) OVER (
        PARTITION BY source ORDER BY place RANGE BETWEEN 1 PRECEDING AND 1 PRECEDING
      ) AS day_before_rows,
      IFNULL(last_retired = place - 2, FALSE) AS skips_one_day
    FROM (
      SELECT *, IF(is_watched, `{{ library }}.input_loss`(was, now, trend, around), was.loss) AS suspected_loss
      FROM surroundings
    )
  )
)
