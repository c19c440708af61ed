/*
Internal: some of a plan's dates, each with the reason why it is built.
*/
{% import 'library/types.sql' as types %}
CREATE OR REPLACE FUNCTION `{{ library }}.date_reasons`(p_plan {{ types.plan }}, p_dates ARRAY<DATE>)
RETURNS {{ types.reasons }}
AS (
  ARRAY(
    SELECT AS STRUCT one_date AS date, list.reason
    FROM UNNEST(p_plan.reasons) AS list, UNNEST(list.dates) AS one_date
    WHERE one_date IN UNNEST(p_dates)
    ORDER BY one_date
  )
)
OPTIONS (description = {{ description | literal }})
