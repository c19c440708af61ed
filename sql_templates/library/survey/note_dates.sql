/*
Internal: writes into the state what the survey has found: losses, adopted dates, rows changed by hand and records of an
older format, and the run's own marks. It is one transaction.
*/
{% import 'library/types.sql' as types %}
{% import 'library/state/locks.sql' as locks with context %}
CREATE OR REPLACE PROCEDURE `{{ library }}.note_dates`(
  p_flow {{ types.flow }}, p_lock {{ types.lock }}, p_observation {{ types.observation }},
  p_inspection {{ types.inspection }}, p_marks {{ types.marks }}
)
OPTIONS (description = {{ description | literal }})
BEGIN
  -- The notes come from how the flow differs from its lock row, so the new facts go there last.
  DECLARE v_bare_lock {{ types.lock }} DEFAULT {{ locks.without_facts('p_lock') }};

  {% call locks.locked('v_bare_lock') %}
    CALL `{{ library }}.merge_notes`(p_flow, p_observation, p_inspection, p_marks);
    IF p_lock.facts.source_id IS NOT NULL THEN
      CALL `{{ library }}.take_lock`(p_lock, NULL);
    END IF;
  {% endcall %}
END
