/*
Internal: what a refresh leaves on record. If it was stopped by something that may pass, only its bytes count, so that
the next run tries again. `p_table` is the table as the refresh has left it, or NULL until that is known.
*/
{% import 'library/types.sql' as types %}
{% import 'library/whole/types.sql' as whole %}
CREATE OR REPLACE FUNCTION `{{ library }}.refresh_notes`(
  p_flow {{ types.flow }}, p_job {{ whole.job }}, p_result {{ whole.result }}, p_checks STRING,
  p_table {{ types.destination }}
)
RETURNS {{ whole.notes }}
AS ((
  SELECT AS STRUCT
    IF(
      p_result.is_sound OR refusal IS NOT NULL,
      `{{ library }}.ended_attempt`(
        {{ whole.value_of(
          whole.attempt_fields, 'p_job.plan.attempt', checks='p_checks', table_modified_at='p_table.modified_at'
        ) | indent(8) }},
        p_job.pulses, p_result.has_moved, p_result.read_bytes, refusal, p_result.findings
      ),
      p_job.plan.notes.whole_attempt
    ) AS whole_attempt,
    IF(
      p_result.is_sound,
      STRUCT(
        p_job.started_at AS built_at,
        IF({{ whole.is_unchanged('p_job', 'p_result') }}, p_job.plan.notes.whole_build.changed_at, p_job.started_at)
          AS changed_at,
        p_result.row_count,
        p_result.rows_hash,
        p_job.shape.columns_key,
        {{ whole.options_key('p_flow') }} AS options_key,
        JSON_VALUE(p_flow.table_options, '$.partition_expression') IS NOT NULL AS states_partitioning,
        JSON_VALUE_ARRAY(p_flow.table_options, '$.clustering_column_list') IS NOT NULL AS states_clustering,
        p_job.census
      ),
      p_job.plan.notes.whole_build
    ) AS whole_build,
    IF(p_result.is_written, {{ whole.seen_of('p_table') }}, p_job.plan.notes.whole_seen) AS whole_seen,
    p_job.plan.notes.contents,
    IF(
      p_result.read_bytes IS NULL,
      p_job.plan.notes.spending,
      ARRAY_CONCAT(p_job.plan.notes.spending, [STRUCT(p_job.started_at AS spent_at, p_result.read_bytes AS bytes)])
    ) AS spending
  FROM (
    SELECT MAX(f.code) AS refusal
    FROM UNNEST(p_result.findings) AS f
    WHERE f.code IN ('in_doubt', 'held') OR (f.code = 'assertion' AND f.level = 'error')
  )
))
OPTIONS (description = {{ description | literal }})
