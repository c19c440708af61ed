-- The choice, in one row. The margin is the widest that costs little, by itself or beside the daily calls.
SELECT
  STRUCT(
    IFNULL(chunks, []) AS chunks,
    margin_days,
    IFNULL(held_dates, []) AS held_dates,
    IFNULL(due_dates, []) AS due_dates,
    IFNULL(failing_dates, []) AS failing_dates,
    IFNULL(table_bytes, 0) AS table_bytes,
    IFNULL(daily_bytes, 0) AS daily_bytes,
    IFNULL(wide_bytes, 0) AS wide_bytes
  ) AS choice
FROM (
  SELECT
    ARRAY_AGG(IF(standing = 'held', partition_date, NULL) IGNORE NULLS ORDER BY partition_date) AS held_dates,
    ARRAY_AGG(IF(is_due, partition_date, NULL) IGNORE NULLS ORDER BY partition_date) AS due_dates,
    ARRAY_AGG(IF(standing = 'failing', partition_date, NULL) IGNORE NULLS ORDER BY partition_date) AS failing_dates
  FROM known_dates
) AS listed
CROSS JOIN (
  SELECT
    ARRAY_AGG(STRUCT(d.dates, w.wide) ORDER BY chunk_number) AS chunks,
    MAX(w.margin_days) AS margin_days,
    SUM(d.table_bytes) AS table_bytes,
    MAX(w.daily_bytes) AS daily_bytes,
    MAX(w.wide_bytes) AS wide_bytes
  FROM (
    SELECT
      chunk_number,
      ARRAY_AGG(STRUCT(partition_date AS date, reason, is_due) ORDER BY partition_date) AS dates,
      SUM(table_bytes) AS table_bytes
    FROM chosen_dates
    GROUP BY chunk_number
  ) AS d
  INNER JOIN (
    SELECT
      chunk_number,
      MAX(margin_days) AS margin_days,
      MAX(daily_bytes) AS daily_bytes,
      MAX(wide_bytes) AS wide_bytes,
      ARRAY_AGG(STRUCT(start_date, end_date) ORDER BY start_date) AS wide
    FROM (
      SELECT
        *,
        IFNULL(
          MAX(
            IF(
              wide_bytes <= GREATEST(2 * daily_bytes, LEAST(1e10, @flow.options.max_source_gb * 1e8)), margin_days, NULL
            )
          ) OVER (),
          MIN(margin_days) OVER ()
        ) AS best_margin
      FROM (
        SELECT
          *,
          SUM(IF(margin_days IS NULL, size_bytes, 0)) OVER () AS daily_bytes,
          SUM(size_bytes) OVER (PARTITION BY margin_days) AS wide_bytes
        FROM priced_calls
      )
    )
    WHERE margin_days = best_margin
    GROUP BY chunk_number
  ) AS w USING (chunk_number)
) AS chunked
