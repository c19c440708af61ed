/*
Internal: the row that a run returns. A batch is listed by its calls of the transform.
*/
{% import 'library/types.sql' as types %}
{% import 'library/report/messages.sql' as messages %}
CREATE OR REPLACE TABLE FUNCTION `{{ library }}.run_result`(
  p_status STRING, p_flow {{ types.flow }}, p_plan {{ types.plan }}, p_outcome {{ types.outcome }},
  p_source_modified_at TIMESTAMP
)
OPTIONS (description = {{ description | literal }})
AS (
  SELECT
    p_status AS status,
    ARRAY(SELECT one_date FROM UNNEST(built) AS one_date ORDER BY one_date) AS dates,
    `{{ library }}.run_reasons`(p_plan, built) AS reasons,
    {{ messages.dates('found', messages.held_codes) | indent(4) }} AS held_dates,
    p_outcome.rows_written,
    {{ messages.of('found', messages.warning_levels, true) | indent(4) }} AS warnings,
    `{{ library }}.listed_findings`(found) AS findings,
    ARRAY(
      SELECT AS STRUCT r.start_date, r.end_date, b.is_update, position + 1 AS batch
      FROM
        UNNEST(p_plan.batches) AS b WITH OFFSET AS position,
        UNNEST(`{{ library }}.date_ranges`(b.dates, p_flow.options.lookback_days + p_flow.options.lookahead_days)) AS r
      ORDER BY position, r.start_date
    ) AS batches,
    p_plan.source_bytes,
    p_source_modified_at AS source_modified_at,
    p_flow.revision,
    {{ messages.dates('found', ['failing']) | indent(4) }} AS failing_dates,
    {{ messages.of('found', ['error'], true) | indent(4) }} AS problems
  FROM (
    SELECT
      IF(p_status = 'planned', p_plan.dates, p_outcome.dates) AS built,
      `{{ library }}.run_findings`(p_flow, p_plan, p_outcome) AS found
  )
)
