/*
Internal: findings as the result and the log show them: with their dates as ranges, and without their details.
*/
{% import 'library/types.sql' as types %}
CREATE OR REPLACE FUNCTION `{{ library }}.listed_findings`(p_findings {{ types.findings }})
RETURNS {{ types.listed_findings }}
AS (
  ARRAY(
    SELECT AS STRUCT f.code, f.level, f.message, `{{ library }}.date_ranges`(f.dates, 0) AS ranges
    FROM UNNEST(p_findings) AS f WITH OFFSET AS position
    ORDER BY position
  )
)
OPTIONS (description = {{ description | literal }})
