/*
Internal: the statement behind `note_dates`, for a caller that holds the lock. It judges the dates again, so that no
judgement has to fit a variable.
*/
{% import 'library/ids.sql' as ids %}
{% import 'library/types.sql' as types %}
{% import 'library/state/table.sql' as state %}
{% import 'library/survey/steps.sql' as steps with context %}
CREATE OR REPLACE PROCEDURE `{{ library }}.merge_notes`(
  p_flow {{ types.flow }}, p_observation {{ types.observation }}, p_inspection {{ types.inspection }},
  p_marks {{ types.marks }}
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_state_id STRING DEFAULT {{ ids.own_table('p_flow.destination_id', 'state') }};

  EXECUTE IMMEDIATE CONCAT(
    FORMAT('MERGE `%s` AS kept USING (WITH state AS (SELECT * FROM `%s`)', v_state_id, v_state_id),
    r"""{{ steps.common_tables(steps.judging) }}
{% include 'library/survey/steps/notes.sql' %}

) AS record {{ state.merge_clauses() }}"""
  )
  USING
    p_flow AS flow, p_observation AS observation, p_inspection AS inspection, p_marks AS marks,
    p_marks.halved AS halved;
END
