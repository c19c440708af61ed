/*
Internal: runs the assertions on a view, or on a table as it stands, and records what they were run on.
*/
{% import 'library/report/outcomes.sql' as outcomes %}
{% import 'library/types.sql' as types %}
{% import 'library/whole/types.sql' as whole %}
CREATE OR REPLACE PROCEDURE `{{ library }}.check_rows`(
  p_flow {{ types.flow }}, p_lock {{ types.lock }}, p_plan {{ whole.plan }}, p_pulses {{ whole.pulses }},
  p_checks_sql STRING, OUT p_outcome {{ types.outcome }}
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_findings {{ types.findings }};
  DECLARE v_attempt {{ whole.attempt }} DEFAULT p_plan.attempt;
  DECLARE v_is_sound, v_has_moved BOOL;
  DECLARE v_bytes_before, v_read_bytes INT64;
  DECLARE v_checks STRING;

  IF v_attempt.checks IS NULL THEN
    EXECUTE IMMEDIATE p_checks_sql INTO v_checks;
    SET v_attempt = {{ whole.value_of(whole.attempt_fields, 'v_attempt', checks='v_checks') | indent(4) }};
  END IF;
  SET v_bytes_before = @@script.bytes_processed;
  CALL `{{ library }}.run_assertions`(p_flow.options.assertions, NULL, [], [], v_findings, v_is_sound);
  -- A table's price remains that of its refresh.
  SET v_read_bytes = IF(
    p_plan.needs_check, p_plan.notes.whole_attempt.read_bytes, @@script.bytes_processed - v_bytes_before
  );
  CALL `{{ library }}.find_moved_inputs`(p_flow, p_plan.built_with, v_has_moved);
  SET v_attempt = `{{ library }}.ended_attempt`(
    v_attempt, p_pulses, v_has_moved, v_read_bytes, IF(v_is_sound, NULL, 'assertion'), v_findings
  );
  CALL `{{ library }}.record_notes`(
    p_lock, {{ whole.value_of(whole.notes_fields, 'p_plan.notes', whole_attempt='v_attempt') | indent(4) }}, FALSE
  );
  SET p_outcome = {{ outcomes.nothing('v_findings') }};
END
