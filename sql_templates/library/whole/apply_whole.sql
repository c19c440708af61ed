/*
Internal: does the writing of one run of a table or view. A dry run only says what the refresh would put at risk.
`p_is_done` says whether the table now has the transform's rows, or the view's assertions have run.
*/
{% import 'library/state/table.sql' as state %}
{% import 'library/report/outcomes.sql' as outcomes %}
{% import 'library/types.sql' as types %}
{% import 'library/whole/types.sql' as whole %}
{% import 'library/state/locks.sql' as locks with context %}
CREATE OR REPLACE PROCEDURE `{{ library }}.apply_whole`(
  p_run_id STRING, p_flow {{ types.flow }}, p_destination {{ types.destination }}, p_memory {{ whole.memory }},
  p_condition STRING, p_plan {{ whole.plan }}, OUT p_pulses {{ whole.pulses }}, OUT p_outcome {{ types.outcome }},
  OUT p_is_done BOOL
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_was_asked BOOL DEFAULT p_flow.options.execution_mode = 'full';
  DECLARE v_lock {{ types.lock }} DEFAULT {{ locks.lock(
    'p_flow.destination_id', 'p_run_id', waits='v_was_asked', seen_writer='IF(v_was_asked, NULL, p_memory.writer)'
  ) | indent(2) }};
  DECLARE v_census {{ whole.census }};
  DECLARE v_shape {{ whole.shape }};
  DECLARE v_mended {{ types.flow }} DEFAULT p_flow;
  DECLARE v_risk, v_problem STRING;

  SET p_pulses = p_plan.attempt.pulses;
  SET p_outcome = {{ outcomes.nothing() }};
  SET p_is_done = FALSE;
  IF p_plan.reason IS NULL THEN
    IF p_plan.needs_check AND NOT p_flow.options.dry_run THEN
      CALL `{{ library }}.check_rows`(p_flow, v_lock, p_plan, p_pulses, p_memory.checks_sql, p_outcome);
    ELSEIF p_plan.has_news AND p_memory.attempt.hashes.definition IS NOT NULL AND NOT p_flow.options.dry_run THEN
      CALL `{{ library }}.record_notes`(v_lock, p_plan.notes, FALSE);
    END IF;
    RETURN;
  END IF;

  IF p_condition != 'view' AND NOT p_flow.options.dry_run THEN
    CALL `{{ library }}.mend_wildcards`(p_flow, [], [], v_mended, v_problem);
    IF v_problem IS NOT NULL THEN
      SET p_outcome = {{ outcomes.nothing(outcomes.error('wildcard', 'v_problem')) }};
      RETURN;
    END IF;
  END IF;
  IF p_condition != 'view' THEN
    CALL `{{ library }}.read_shape`(
      v_mended.transform_id, p_flow.destination_id, p_flow.table_options, p_memory.build, v_shape
    );
    CALL `{{ library }}.find_risk`(p_flow, p_condition, p_memory, v_census, v_risk);
  END IF;
  IF p_flow.options.dry_run THEN
    IF v_risk IS NOT NULL AND p_destination.row_count > 0 THEN
      SET p_outcome = {{ outcomes.nothing("[`" ~ library ~ ".whole_finding`('at_risk', v_risk)]") }};
    ELSEIF p_condition = 'edited' THEN
      SET p_outcome = {{ outcomes.nothing("[`" ~ library ~ ".whole_finding`('edited_by_hand', '')]") }};
    END IF;
    RETURN;
  END IF;

  IF p_memory.attempt.hashes.definition IS NULL OR p_memory.is_dated THEN
    CALL `{{ library }}.open_state`(p_flow.destination_id, p_destination.has_state);
    EXECUTE IMMEDIATE FORMAT('ALTER TABLE `%s` {{ state.added_columns(whole.columns) }}', v_lock.state_id);
  END IF;
  CALL `{{ library }}.take_pulses`(p_plan.unprobed, p_pulses);
  IF p_condition = 'view' THEN
    CALL `{{ library }}.check_rows`(p_flow, v_lock, p_plan, p_pulses, p_memory.checks_sql, p_outcome);
    SET p_is_done = TRUE;
  ELSE
    CALL `{{ library }}.replace_whole`(
      v_mended, v_lock, p_destination, p_memory, p_condition, p_plan, p_pulses, v_shape, v_census, v_risk, p_outcome,
      p_is_done
    );
  END IF;
END
