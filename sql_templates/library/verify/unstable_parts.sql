/*
Internal: what differs between two evaluations of the same daily calls: the dates whose number of rows does, and on the
others the columns. A date that is being streamed into proves nothing.
*/
{% import 'library/verify/types.sql' as verify_types with context %}
CREATE OR REPLACE FUNCTION `{{ library }}.unstable_parts`(
  p_chunk {{ verify_types.chunk }}, p_names ARRAY<STRING>, p_first {{ verify_types.comparisons }},
  p_second {{ verify_types.comparisons }}
)
RETURNS {{ verify_types.unstable }}
AS ((
  WITH twice AS (
    SELECT
      d.date,
      IFNULL(a.transform_rows, 0) = IFNULL(b.transform_rows, 0) AS has_same_rows,
      SPLIT(a.digests, ';') AS first_digests,
      SPLIT(b.digests, ';') AS second_digests
    FROM (SELECT one.date FROM UNNEST(p_chunk.dates) AS one WHERE one.reason IS DISTINCT FROM 'streaming') AS d
    LEFT JOIN (SELECT one.* FROM UNNEST(p_first) AS one) AS a ON d.date = a.date
    LEFT JOIN (SELECT one.* FROM UNNEST(p_second) AS one) AS b ON d.date = b.date
  ),

  digests AS (
    SELECT
      name,
      SPLIT(first_digests[SAFE_OFFSET(position)], ' ') AS one,
      SPLIT(second_digests[SAFE_OFFSET(position)], ' ') AS other
    FROM twice
    CROSS JOIN UNNEST(p_names) AS name WITH OFFSET AS position
    WHERE has_same_rows
  )

  SELECT AS STRUCT
    ARRAY(SELECT twice.date FROM twice WHERE NOT twice.has_same_rows) AS dates,
    ARRAY(
      SELECT AS STRUCT name, 'volatile' AS reason
      FROM digests
      WHERE
        one[OFFSET(0)] != other[OFFSET(0)]
        OR ABS(CAST(one[OFFSET(1)] AS FLOAT64) - CAST(other[OFFSET(1)] AS FLOAT64))
        > 1e-10 * GREATEST(1, CAST(one[OFFSET(1)] AS FLOAT64))
      GROUP BY name
    ) AS columns
))
OPTIONS (description = {{ description | literal }})
