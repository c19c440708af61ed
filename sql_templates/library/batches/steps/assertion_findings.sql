{% import 'library/metadata/result_cache.sql' as result_cache %}
-- One assertion's findings. A row for a date that lies between those of the batch is not this batch's doing.
SELECT
  IFNULL(
    ARRAY_AGG(
      STRUCT(
        IF(is_undated AND ARRAY_LENGTH(@dates) > 0, 'assertion_undated', 'assertion') AS code,
        IF(@assertion.is_fatal, 'error', 'warning') AS level,
        dates,
        FORMAT(
          'The assertion %s returned %d %s%s.',
          @assertion.function_id, row_count, IF(row_count = 1, 'row', 'rows'),
          IFNULL(CONCAT(' for ', `{{ library }}.dates_text`(dates)), '')
        ) AS message,
        CONCAT('For example: ', LEFT(sample, 1000)) AS detail
      )
      ORDER BY place
    ),
    []
  ) AS findings
FROM (
  SELECT
    LEAST(turn, 21) AS place,
    LOGICAL_AND(partition_date IS NULL) AS is_undated,
    IFNULL(ARRAY_AGG(partition_date IGNORE NULLS ORDER BY partition_date), @dates) AS dates,
    SUM(row_count) AS row_count,
    MIN(sample) AS sample
  FROM (
    SELECT
      partition_date, COUNT(*) AS row_count, MIN(sample) AS sample,
      ROW_NUMBER() OVER (ORDER BY partition_date) AS turn
    FROM (
      SELECT
        sample,
        CASE
          WHEN
            named_date BETWEEN @ranges[SAFE_OFFSET(range_number)].start_date
            AND @ranges[SAFE_OFFSET(range_number)].end_date
            THEN named_date
          WHEN ARRAY_LENGTH(@dates) = 1 THEN @dates[SAFE_OFFSET(0)]
        END AS partition_date
      FROM offending
      WHERE {{ result_cache.bypass }}
    )
    WHERE partition_date IS NULL OR partition_date IN UNNEST(@dates)
    GROUP BY partition_date
  )
  GROUP BY place
)
