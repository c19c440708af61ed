/*
Internal: a condition that holds for whole days of a partition column. It names only that column and literals, so that
BigQuery can prune, and delete partitions without scanning them; Google documents the latter for an IN list.
*/
CREATE OR REPLACE FUNCTION `{{ library }}.date_filter_sql`(p_column STRING, p_type STRING, p_start DATE, p_end DATE)
RETURNS STRING
AS (
  CONCAT(
    `{{ library }}.quoted`(p_column),
    CASE
      WHEN p_type = 'TIMESTAMP'
        THEN FORMAT(" BETWEEN TIMESTAMP '%t 00:00:00+00' AND TIMESTAMP '%t 23:59:59.999999+00'", p_start, p_end)
      WHEN p_type = 'DATETIME'
        THEN FORMAT(" BETWEEN DATETIME '%t 00:00:00' AND DATETIME '%t 23:59:59.999999'", p_start, p_end)
      WHEN DATE_DIFF(p_end, p_start, DAY) >= 366
        THEN FORMAT(' BETWEEN %T AND %T', p_start, p_end)
      ELSE (
        SELECT FORMAT(' IN (%s)', STRING_AGG(FORMAT('%T', one_date), ', ' ORDER BY one_date))
        FROM UNNEST(GENERATE_DATE_ARRAY(p_start, LEAST(p_end, DATE_ADD(p_start, INTERVAL 366 DAY)))) AS one_date
      )
    END
  )
)
OPTIONS (description = {{ description | literal }})
