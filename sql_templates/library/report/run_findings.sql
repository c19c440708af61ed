/*
Internal: all that a run has found, by its plan and by its work.

A run that drops stray rows and wrote none at all, although it read some, has most likely dropped what it should have
kept.
*/
{% import 'library/types.sql' as types %}
CREATE OR REPLACE FUNCTION `{{ library }}.run_findings`(
  p_flow {{ types.flow }}, p_plan {{ types.plan }}, p_outcome {{ types.outcome }}
)
RETURNS {{ types.findings }}
AS (
  ARRAY_CONCAT(
    p_outcome.findings,
    IF(
      p_flow.options.on_rows_outside_range = 'drop' AND p_plan.source_bytes > 0
      AND ARRAY_LENGTH(p_outcome.dates) > 0 AND p_outcome.rows_written = 0,
      [`{{ library }}.date_finding`('nothing_written', p_outcome.dates, NULL)],
      []
    ),
    IFNULL(p_plan.findings, [])
  )
)
OPTIONS (description = {{ description | literal }})
