{% import 'library/types.sql' as types with context %}
{% set minimum_bill = 10 * 2 ** 20 %}
-- The dependencies that have been touched, and whether each `is_worth_reading` to find out if it has changed. An input
-- within BigQuery's minimum bill is, since a refresh pays that for it too. Larger ones are if they have as many rows as
-- before, and together are small, and no larger than what the last refresh read.
SELECT
  d.dependency,
  d.kind = 'view' OR (
    d.is_versioned AND (
      d.size_bytes <= {{ minimum_bill }} OR (
        d.row_count = IFNULL(known.row_count, d.row_count)
        AND SUM(d.size_bytes) OVER (ORDER BY d.size_bytes, d.dependency)
        <= LEAST(IFNULL(@memory.attempt.read_bytes, 0), {{ types.small_bytes }})
      )
    )
  ) AS is_worth_reading,
  `{{ library }}.by_version`(d.item) AS by_version
FROM (SELECT named.*, named AS item FROM UNNEST(@flow.dependencies) AS named) AS d
INNER JOIN dependencies AS known ON d.dependency = known.dependency
WHERE known.is_touched
