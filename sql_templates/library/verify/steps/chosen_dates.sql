-- The newest dates, and a sample of the others that changes daily. Source dates that the table lacks have a sample of
-- their own, and so have padding, dates that the plan names, and those in the future. A wider call stays within the
-- flow's dates, and clear of those that fail.
SELECT
  *,
  -- A date takes up to two copies of the transform, and BigQuery refuses a statement that is too complex.
  DIV(
    ROW_NUMBER() OVER (ORDER BY partition_date DESC) - 1, LEAST(25, 1 + DIV(25000, @flow.transform_length))
  ) AS chunk_number
FROM (
  SELECT
    *,
    ROW_NUMBER() OVER (
      PARTITION BY is_recent, is_lacking, is_padding, is_future, reason IS NULL
      ORDER BY FARM_FINGERPRINT(FORMAT('%t %t', partition_date, CURRENT_DATE('UTC')))
    ) AS lot
  FROM (
    SELECT
      *,
      NOT (is_future OR is_padding)
      AND ROW_NUMBER() OVER (PARTITION BY is_future, is_padding ORDER BY partition_date DESC) <= @settings.days
        AS is_recent
    FROM (
      SELECT
        *,
        partition_date > CURRENT_DATE(@flow.options.time_zone) AS is_future,
        IFNULL(
          DATE_ADD(MAX(IF(standing = 'failing', partition_date, NULL)) OVER (ORDER BY partition_date), INTERVAL 1 DAY),
          MIN(partition_date) OVER ()
        ) AS earliest,
        IFNULL(
          DATE_SUB(
            MIN(IF(standing = 'failing', partition_date, NULL)) OVER (ORDER BY partition_date DESC), INTERVAL 1 DAY
          ),
          MAX(partition_date) OVER ()
        ) AS latest
      FROM known_dates
      WHERE standing != 'unwanted'
    )
    WHERE standing = 'open'
  )
)
WHERE is_recent OR lot <= @settings.sample
