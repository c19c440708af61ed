/*
Internal: why a run builds what it builds. The reason of a table or view has no date.
*/
{% import 'library/types.sql' as types %}
{% import 'library/report/outcomes.sql' as outcomes %}
CREATE OR REPLACE FUNCTION `{{ library }}.run_reasons`(p_plan {{ types.plan }}, p_dates ARRAY<DATE>)
RETURNS {{ types.reasons }}
AS (
  IF(
    {{ outcomes.is_whole_work('p_plan') }},
    [STRUCT(CAST(NULL AS DATE) AS date, p_plan.reasons[SAFE_OFFSET(0)].reason)],
    `{{ library }}.date_reasons`(p_plan, p_dates)
  )
)
OPTIONS (description = {{ description | literal }})
