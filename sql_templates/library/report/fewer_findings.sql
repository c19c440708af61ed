/*
Internal: keeps findings within a variable's size. Past the first 20 of a code and level, or their first 8,000
dates, one stands for all the rest.
*/
{% import 'library/types.sql' as types %}
CREATE OR REPLACE FUNCTION `{{ library }}.fewer_findings`(p_findings {{ types.findings }})
RETURNS {{ types.findings }}
AS (
  ARRAY(
    SELECT AS STRUCT
      code,
      level,
      dates,
      IF(place <= 20, message, FORMAT('And likewise for %s.', `{{ library }}.dates_text`(dates))) AS message,
      IF(place <= 20, detail, NULL) AS detail
    FROM (
      SELECT
        code, level, IF(turn = 1 OR dates_so_far <= 8000, LEAST(turn, 21), 21) AS place,
        MIN(position) AS first_position, MIN(message) AS message,
        MIN(detail) AS detail, ARRAY_AGG(DISTINCT one_date ORDER BY one_date) AS dates
      FROM (
        SELECT
          f.*,
          position,
          ROW_NUMBER() OVER (PARTITION BY f.code, f.level ORDER BY position) AS turn,
          SUM(ARRAY_LENGTH(f.dates)) OVER (PARTITION BY f.code, f.level ORDER BY position) AS dates_so_far
        FROM UNNEST(p_findings) AS f WITH OFFSET AS position
      ) AS numbered
      CROSS JOIN UNNEST(numbered.dates) AS one_date
      GROUP BY code, level, place
    )
    ORDER BY first_position
  )
)
OPTIONS (description = {{ description | literal }})
