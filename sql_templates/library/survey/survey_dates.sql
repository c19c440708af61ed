/*
Internal: judges every date of a flow and plans the run, in one query over the state table. It writes nothing.
*/
{% import 'library/types.sql' as types %}
{% import 'library/state/table.sql' as state %}
{% import 'library/batches/overruns.sql' as overruns %}
{% import 'library/survey/steps.sql' as steps with context %}
CREATE OR REPLACE PROCEDURE `{{ library }}.survey_dates`(
  p_flow {{ types.flow }}, p_destination {{ types.destination }}, p_observation {{ types.observation }},
  p_inspection {{ types.inspection }}, OUT p_plan {{ types.plan }}
)
OPTIONS (description = {{ description | literal }})
BEGIN
  EXECUTE IMMEDIATE CONCAT(
    'WITH state AS (',
    {{ state.query('p_flow.destination_id', 'p_destination.has_state', overruns.columns) }},
    r"""){{ steps.common_tables(steps.judging + steps.planning) }}
{% include 'library/survey/steps/plan.sql' %}"""
  )
  INTO p_plan
  USING
    p_flow AS flow, p_destination AS destination, p_observation AS observation, p_inspection AS inspection,
    ARRAY<DATE>[] AS halved;
END
