-- A partitioned source, a row to a partition. Rows in the streaming buffer have no partition yet, so while there are
-- any, today and the newest partition have no real version.
--
-- If a flow builds the source, `upstream` is its record. It says `built` of a date that has the rows that it wrote,
-- even none, and `edited` of one where it found that someone had deleted up to half of them.
--
-- The record of landed files also says when each date's first file came. `whole_since` is that time, or never if the
-- partition lacks rows on record: what was built before it may hold rows that the source has lost.
--
-- A date `lacks_column` if it was built before the source gained one that this flow's SQL may read.
SELECT
  partition_date AS source_date,
  p.other_id,
  IFNULL(p.days, 1) AS days,
  IF(p.row_count > 0 OR streaming.partition_date IS NOT NULL, 'partition', NULL) AS kind,
  IF(streaming.partition_date IS NULL, IFNULL(p.version, 0), 1) AS version,
  IFNULL(p.row_count, 0) AS row_count,
  IFNULL(p.hours, 0) AS hours,
  IFNULL(p.size_bytes, 0) AS size_bytes,
  p.modified_at,
  streaming.partition_date IS NOT NULL AS is_streaming,
  CASE
    WHEN IFNULL(p.row_count, 0) = u.row_count THEN 'built'
    WHEN p.row_count = u.found_rows AND 2 * u.found_rows >= u.row_count THEN 'edited'
  END AS upstream_says,
  CASE
    WHEN IFNULL(p.row_count, 0) = u.row_count THEN u.first_landed_at
    WHEN IFNULL(p.row_count, 0) < u.row_count AND u.first_landed_at IS NOT NULL THEN TIMESTAMP '9999-01-01'
  END AS whole_since,
  CASE
    WHEN u.is_filling AND (u.lacks_named_column OR STARTS_WITH(@words, '*')) THEN 'temporarily'
    WHEN u.lacks_named_column THEN 'permanently'
  END AS lacks_column
FROM partitions AS p
FULL JOIN (
  SELECT DISTINCT streaming_date AS partition_date
  FROM (
    SELECT
      MAX(partition_date) AS last_date,
      LOGICAL_OR(
        ENDS_WITH(other_id, 'UNPARTITIONED__')
        AND IFNULL(modified_at > TIMESTAMP_SUB(CURRENT_TIMESTAMP(), INTERVAL 2 DAY), TRUE)
      ) AS has_buffer
    FROM partitions
  )
  CROSS JOIN UNNEST([last_date, CURRENT_DATE(@options.time_zone)]) AS streaming_date
  WHERE has_buffer AND streaming_date IS NOT NULL
) AS streaming USING (partition_date)
FULL JOIN (
  SELECT
    partition_date, MAX(row_count) AS row_count, MAX(found_rows) AS found_rows,
    MAX(table_created_at) AS first_landed_at, LOGICAL_OR(is_filling) AS is_filling,
    LOGICAL_OR(STRPOS(@words, CONCAT('`', LOWER(lacking), '`')) > 0) AS lacks_named_column
  FROM upstream
  LEFT JOIN UNNEST(lacking_columns) AS lacking
  WHERE partition_date IS NOT NULL
  GROUP BY partition_date
) AS u USING (partition_date)
WHERE p.row_count IS NOT NULL OR streaming.partition_date IS NOT NULL OR u.row_count = 0
