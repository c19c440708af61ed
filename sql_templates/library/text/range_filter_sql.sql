/*
Internal: a condition that holds for a range of whole days of a partition column. Partitions follow UTC, whatever time
zone the script has set.
*/
CREATE OR REPLACE FUNCTION `{{ library }}.range_filter_sql`(p_column STRING, p_type STRING, p_start DATE, p_end DATE)
RETURNS STRING
AS (
  CONCAT(
    `{{ library }}.quoted`(p_column),
    CASE p_type
      WHEN 'TIMESTAMP'
        THEN FORMAT(" BETWEEN TIMESTAMP '%t 00:00:00+00' AND TIMESTAMP '%t 23:59:59.999999+00'", p_start, p_end)
      WHEN 'DATETIME' THEN FORMAT(" BETWEEN DATETIME '%t 00:00:00' AND DATETIME '%t 23:59:59.999999'", p_start, p_end)
      ELSE FORMAT(' BETWEEN %T AND %T', p_start, p_end)
    END
  )
)
OPTIONS (description = {{ description | literal }})
