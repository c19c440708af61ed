/*
Internal: runs the assertions of a view, and records what they were run on.
*/
{% import 'library/report/outcomes.sql' as outcomes %}
{% import 'library/types.sql' as types %}
{% import 'library/whole/types.sql' as whole %}
CREATE OR REPLACE PROCEDURE `{{ library }}.test_view`(
  p_flow {{ types.flow }}, p_lock {{ types.lock }}, p_plan {{ whole.plan }}, p_pulses {{ whole.pulses }},
  OUT p_outcome {{ types.outcome }}
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_bytes_before INT64 DEFAULT @@script.bytes_processed;
  DECLARE v_findings {{ types.findings }};
  DECLARE v_attempt {{ whole.attempt }};
  DECLARE v_is_sound, v_has_moved BOOL;
  DECLARE v_read_bytes INT64;

  CALL `{{ library }}.run_assertions`(p_flow.options.assertions, NULL, [], [], v_findings, v_is_sound);
  SET v_read_bytes = @@script.bytes_processed - v_bytes_before;
  CALL `{{ library }}.find_moved_inputs`(p_flow, p_plan.built_with, v_has_moved);
  SET v_attempt = `{{ library }}.ended_attempt`(
    p_plan.attempt, p_pulses, v_has_moved, v_read_bytes, IF(v_is_sound, NULL, 'assertion'), v_findings
  );
  CALL `{{ library }}.record_notes`(
    p_lock, {{ whole.value_of(whole.notes_fields, 'p_plan.notes', whole_attempt='v_attempt') | indent(4) }}, FALSE
  );
  SET p_outcome = {{ outcomes.nothing('v_findings') }};
END
