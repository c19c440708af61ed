/*
Internal: some of a plan's dates, each with the reason why it is built.
*/
{% import 'library/types.sql' as types %}
{% import 'library/text/day_lists.sql' as day_lists %}
CREATE OR REPLACE FUNCTION `{{ library }}.date_reasons`(p_plan {{ types.plan }}, p_dates ARRAY<DATE>)
RETURNS {{ types.reasons }}
AS (
  ARRAY(
    SELECT AS STRUCT one_date AS date, list.reason
    FROM UNNEST(p_plan.reasons) AS list
    CROSS JOIN UNNEST({{ day_lists.unpacked('list.days') }}) AS one_date
    WHERE one_date IN UNNEST(p_dates)
    ORDER BY one_date
  )
)
OPTIONS (description = {{ description | literal }})
