/*
Internal: plans a run as cheaply as is safe. An incremental run takes the state at its word first, and inspects the
destination only if that leaves a doubt.
*/
{% import 'library/types.sql' as types %}
CREATE OR REPLACE PROCEDURE `{{ library }}.survey_flow`(
  p_flow {{ types.flow }}, p_destination {{ types.destination }}, p_observation {{ types.observation }},
  OUT p_inspection {{ types.inspection }}, OUT p_plan {{ types.plan }}
)
OPTIONS (description = {{ description | literal }})
BEGIN
  SET p_inspection = NULL;
  IF p_flow.options.execution_mode = 'incremental' AND p_destination.has_state THEN
    CALL `{{ library }}.survey_dates`(p_flow, p_destination, p_observation, p_inspection, p_plan);
    IF NOT p_plan.needs_inspection THEN
      RETURN;
    END IF;
  END IF;
  CALL `{{ library }}.inspect_flow`(p_flow, p_destination, p_inspection);
  CALL `{{ library }}.survey_dates`(p_flow, p_destination, p_observation, p_inspection, p_plan);
END
