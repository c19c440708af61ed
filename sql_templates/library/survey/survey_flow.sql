/*
Internal: plans a run as cheaply as is safe. An incremental run takes the state at its word first. It inspects the
destination only if that leaves a doubt, and compares only the lookups and views that have been touched.
*/
{% import 'library/types.sql' as types %}
{% set surveyed = 'STRUCT(p_observation.inputs, p_observation.sources, p_observation.problem,' %}
{% set surveyed = surveyed ~ ' v_comparisons AS comparisons, p_plan.built_with)' %}
CREATE OR REPLACE PROCEDURE `{{ library }}.survey_flow`(
  p_flow {{ types.flow }}, p_destination {{ types.destination }}, INOUT p_observation {{ types.observation }},
  OUT p_inspection {{ types.inspection }}, OUT p_plan {{ types.plan }}
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_trusts_state BOOL DEFAULT p_flow.options.execution_mode = 'incremental' AND p_destination.has_state;
  DECLARE v_comparisons ARRAY<{{ types.comparison }}> DEFAULT [];
  DECLARE v_writer STRING;

  SET p_inspection = NULL;
  LOOP
    IF v_trusts_state THEN
      CALL `{{ library }}.survey_dates`(p_flow, p_destination, p_observation, p_inspection, p_plan);
    END IF;
    IF NOT v_trusts_state OR p_plan.needs_inspection THEN
      CALL `{{ library }}.inspect_flow`(p_flow, p_destination, p_inspection);
      CALL `{{ library }}.survey_dates`(p_flow, p_destination, p_observation, p_inspection, p_plan);
    END IF;
    IF ARRAY_LENGTH(p_plan.touched) = 0 THEN
      LEAVE;
    END IF;

    SET v_writer = p_plan.writer;
    CALL `{{ library }}.compare_dependencies`(p_flow, p_destination, p_plan.touched, p_plan.facts, v_comparisons);
    CALL `{{ library }}.survey_dates`(p_flow, p_destination, {{ surveyed }}, p_inspection, p_plan);
    -- Otherwise another run has built dates that were not searched for changed keys.
    IF p_plan.writer = v_writer THEN
      LEAVE;
    END IF;
    SET v_comparisons = [];
  END LOOP;
  SET p_observation = {{ surveyed }};
END
