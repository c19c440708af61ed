/*
Internal: the verdict on each date of a chunk, with the difference that it rests on. Only with `p_wants_rows` does that
hold rows, so that a long list fits into a variable.
*/
{% import 'library/verify/types.sql' as verify_types with context %}
CREATE OR REPLACE FUNCTION `{{ library }}.date_verdicts`(
  p_chunk {{ verify_types.chunk }}, p_comparisons {{ verify_types.comparisons }}, p_unstable_dates ARRAY<DATE>,
  p_wants_rows BOOL
)
RETURNS {{ verify_types.verdicts }}
AS (
  ARRAY(
    SELECT AS STRUCT
      one_date AS date,
      CASE
        WHEN one_date IN UNNEST(p_unstable_dates) THEN 'unstable'
        WHEN gap.extra_rows + gap.missing_rows > 0
          THEN CASE
            WHEN reason = 'streaming' THEN 'streaming'
            WHEN is_ranged THEN 'range_dependent'
            WHEN is_due THEN 'due'
            ELSE 'stale'
          END
        WHEN is_reordered THEN 'reordered'
        ELSE 'equal'
      END AS verdict,
      IFNULL(table_rows, 0) AS table_rows,
      IFNULL(transform_rows, 0) AS transform_rows,
      STRUCT(
        IFNULL(gap.extra_rows, 0) AS extra_rows,
        IFNULL(gap.missing_rows, 0) AS missing_rows,
        IFNULL(gap.columns, []) AS columns,
        IF(p_wants_rows, gap.extra_row, NULL) AS extra_row,
        IF(p_wants_rows, gap.missing_row, NULL) AS missing_row
      ) AS difference
    FROM (
      SELECT *, IF(is_ranged, ranged, stored_gap) AS gap
      FROM (
        SELECT
          d.date AS one_date, d.reason, d.is_due, c.table_rows, c.transform_rows, c.is_reordered, c.ranged,
          c.stored AS stored_gap,
          c.ranged.extra_rows + c.ranged.missing_rows > 0 AS is_ranged
        FROM (SELECT one.* FROM UNNEST(p_chunk.dates) AS one) AS d
        LEFT JOIN (SELECT one.* FROM UNNEST(p_comparisons) AS one) AS c ON d.date = c.date
      )
    )
  )
)
OPTIONS (description = {{ description | literal }})
