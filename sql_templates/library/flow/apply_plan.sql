/*
Internal: does the writing of one run. With nothing to build, adopt or create, it touches nothing.
*/
{% import 'library/ids.sql' as ids %}
{% import 'library/types.sql' as types %}
{% from 'library/state/locked.sql' import locked with context %}
CREATE OR REPLACE PROCEDURE `{{ library }}.apply_plan`(
  p_flow {{ types.flow }}, p_run_id STRING, p_tables {{ types.tables }}, p_source_dates {{ types.source_dates }},
  p_survey {{ types.survey }},
  p_plan {{ types.plan }}, INOUT p_outcome {{ types.outcome }}
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_exists BOOL DEFAULT `{{ library }}.has_table`(p_tables, p_flow.destination_id);
  DECLARE v_is_incremental BOOL DEFAULT p_flow.options.execution_mode = 'incremental';
  DECLARE v_existing, v_layout {{ types.layout }};
  DECLARE v_needs_swap BOOL;
  DECLARE v_lock {{ types.lock }};

  IF p_plan.refusal IS NOT NULL THEN
    RAISE USING MESSAGE = p_plan.refusal;
  ELSEIF v_exists AND ARRAY_LENGTH(p_plan.batches) = 0 AND ARRAY_LENGTH(p_survey.adopted) = 0 THEN
    RETURN;
  END IF;

  CALL `{{ library }}.prepare_destination`(
    p_flow.transform_id, p_flow.destination_id, v_exists, p_flow.options.execution_mode = 'full',
    p_flow.options.on_schema_change, p_flow.table_options, ARRAY(SELECT r.date FROM UNNEST(p_plan.reasons) AS r),
    v_existing, v_layout, v_needs_swap
  );
  CALL `{{ library }}.ensure_state`(p_flow.destination_id, p_tables, p_survey.writer IS NOT NULL);
  -- An incremental plan is void once another run has written. The other modes were asked for, so they wait.
  SET v_lock = STRUCT(
    {{ ids.own_table('p_flow.destination_id', 'state') }} AS state_id,
    p_run_id AS run_id,
    IF(v_is_incremental, IFNULL(p_survey.writer, 'nobody'), NULL) AS seen_writer,
    NOT v_is_incremental AS waits,
    NOT v_needs_swap AS sets_lower_bound,
    p_survey.lower_bound AS lower_bound
  );

  IF v_needs_swap THEN
    CALL `{{ library }}.rebuild_by_swap`(
      p_flow, v_lock, v_existing, v_layout, p_source_dates, p_plan.batches, p_outcome
    );
    RETURN;
  END IF;
  IF ARRAY_LENGTH(p_survey.adopted) > 0 THEN
    {% call locked('v_lock') %}
      CALL `{{ library }}.record_dates`(v_lock.state_id, p_survey.adopted, p_source_dates, p_flow.options, NULL);
    {% endcall %}
  END IF;
  CALL `{{ library }}.write_batches`(p_flow, v_lock, v_layout, p_source_dates, p_plan.batches, p_outcome);
END
