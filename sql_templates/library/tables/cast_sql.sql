/*
Internal: a value as another scalar type, NULL where it does not fit. Gives no SQL if the types have no cast both ways.
Dates and times convert in UTC, as partitions do.
*/
CREATE OR REPLACE FUNCTION `{{ library }}.cast_sql`(p_value STRING, p_from STRING, p_to STRING)
RETURNS STRING
AS (
  CASE
    WHEN p_from = p_to THEN p_value
    WHEN p_from IN ('DATE', 'DATETIME', 'TIMESTAMP') AND p_to IN ('DATE', 'DATETIME', 'TIMESTAMP')
      THEN CONCAT(p_to, '(', p_value, IF('TIMESTAMP' IN (p_from, p_to), ", 'UTC')", ')'))
    WHEN
      (
        p_from IN ('INT64', 'NUMERIC', 'BIGNUMERIC', 'FLOAT64')
        AND p_to IN ('INT64', 'NUMERIC', 'BIGNUMERIC', 'FLOAT64')
      )
      OR (p_from IN ('INT64', 'BOOL') AND p_to IN ('INT64', 'BOOL'))
      OR ('STRING' IN (p_from, p_to) AND NOT REGEXP_CONTAINS(CONCAT(p_from, p_to), r'JSON|GEOGRAPHY|STRUCT|ARRAY'))
      THEN FORMAT('SAFE_CAST(%s AS %s)', p_value, p_to)
  END
)
OPTIONS (description = {{ description | literal }})
