/*
Internal: writes into the state what the survey has found: losses, adopted dates, rows changed by hand and records of an
older format. It is one transaction.

- `p_marked`: dates that stay due until they are built.
- `p_halved`: dates whose rebuild would have halved them. They are held in doubt from now on.
*/
{% import 'library/types.sql' as types %}
{% import 'library/state/locks.sql' as locks with context %}
CREATE OR REPLACE PROCEDURE `{{ library }}.note_dates`(
  p_flow {{ types.flow }}, p_lock {{ types.lock }}, p_observation {{ types.observation }},
  p_inspection {{ types.inspection }}, p_marked ARRAY<DATE>, p_halved ARRAY<DATE>
)
OPTIONS (description = {{ description | literal }})
BEGIN
  -- The notes come from how the flow differs from its lock row, so the new facts go there last.
  DECLARE v_bare_lock {{ types.lock }} DEFAULT {{ locks.without_facts('p_lock') }};

  {% call locks.locked('v_bare_lock') %}
    CALL `{{ library }}.merge_notes`(p_flow, p_observation, p_inspection, p_marked, p_halved);
    IF p_lock.facts.source_id IS NOT NULL THEN
      CALL `{{ library }}.take_lock`(p_lock);
    END IF;
  {% endcall %}
END
