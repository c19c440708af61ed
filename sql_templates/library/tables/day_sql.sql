/*
Internal: the partition date of a row. Partitions follow UTC, whatever time zone the script has set.
*/
CREATE OR REPLACE FUNCTION `{{ library }}.day_sql`(p_column STRING, p_type STRING)
RETURNS STRING
AS (
  CASE p_type
    WHEN 'DATE' THEN `{{ library }}.quoted`(p_column)
    WHEN 'DATETIME' THEN FORMAT('DATE(%s)', `{{ library }}.quoted`(p_column))
    ELSE FORMAT("DATE(%s, 'UTC')", `{{ library }}.quoted`(p_column))
  END
)
OPTIONS (description = {{ description | literal }})
