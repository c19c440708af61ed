/*
Internal: the dates that this run builds, in order. Under a cap the oldest go first, but dates that are due on every run
go last and take turns, so that they starve neither the others nor each other.
*/
{% import 'library/types.sql' as types %}
CREATE OR REPLACE FUNCTION `{{ library }}.choose_dates`(p_verdicts {{ types.verdicts }}, p_cap INT64)
RETURNS {{ types.reasons }}
AS (
  ARRAY(
    SELECT AS STRUCT partition_date AS date, reason
    FROM (
      SELECT
        v.partition_date,
        v.reason,
        ROW_NUMBER() OVER (
          ORDER BY IF(v.reason IN ('streaming', 'additional'), IFNULL(UNIX_MICROS(v.built_at), 1), 0), v.partition_date
        ) AS turn
      FROM UNNEST(p_verdicts) AS v
      WHERE v.reason NOT IN ('held', 'failing')
    )
    WHERE p_cap IS NULL OR turn <= p_cap
    ORDER BY partition_date
  )
)
OPTIONS (description = {{ description | literal }})
