/*
Internal: one refresh of a table: in place if its schema and layout allow, and otherwise by a swap. Whatever comes of it
goes on record.
*/
{% import 'library/types.sql' as types %}
{% import 'library/whole/types.sql' as whole %}
CREATE OR REPLACE PROCEDURE `{{ library }}.replace_whole`(
  p_flow {{ types.flow }}, p_lock {{ types.lock }}, p_table {{ types.destination }}, p_memory {{ whole.memory }},
  p_condition STRING, p_plan {{ whole.plan }}, p_pulses {{ whole.pulses }}, p_shape {{ whole.shape }},
  p_census {{ whole.census }}, p_risk STRING, OUT p_outcome {{ types.outcome }}, OUT p_is_done BOOL
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_has_new_options BOOL DEFAULT p_condition != 'missing'
    AND TO_JSON_STRING(p_flow.table_options) NOT IN ('null', '{}')
    AND p_memory.build.options_key IS DISTINCT FROM {{ whole.options_key('p_flow') }};
  DECLARE v_job {{ whole.job }};
  DECLARE v_result {{ whole.result }};
  DECLARE v_table {{ types.destination }};
  DECLARE v_notes {{ whole.notes }};
  DECLARE v_findings {{ types.findings }};
  DECLARE v_checks STRING;

  SET v_job = {{ whole.value_of(
    whole.job_fields, plan='p_plan', shape='p_shape', census='p_census', risk='p_risk', pulses='p_pulses',
    is_trusted="p_condition IN ('sound', 'touched')", was_dated='p_memory.is_dated', old_rows='p_table.row_count',
    old_bytes='p_table.size_bytes', started_at='CURRENT_TIMESTAMP()'
  ) | indent(2) }};
  IF p_risk IS NOT NULL THEN
    EXECUTE IMMEDIATE FORMAT(
      'CREATE OR REPLACE TEMP TABLE bqtools_old_rows AS SELECT row_hash, COUNT(*) AS row_count FROM (%s) GROUP BY 1',
      `{{ library }}.hashed_rows_sql`(
        p_flow.destination_id, p_shape.existing.columns, p_shape.existing.columns, p_shape.old_filter
      )
    );
  END IF;

  IF p_shape.needs_swap THEN
    CALL `{{ library }}.swap_whole`(p_flow, p_lock, v_job, v_result);
  ELSE
    CALL `{{ library }}.fit_table`(p_flow.destination_id, p_shape, p_flow.table_options);
    -- A longer expiry must be there before the rows are, but a shorter one must not take rows that are at risk.
    IF v_has_new_options AND (p_risk IS NULL OR p_table.row_count = 0) THEN
      CALL `{{ library }}.apply_table_options`(p_flow.destination_id, p_shape.layout.columns, p_flow.table_options);
      SET v_has_new_options = FALSE;
    END IF;
    CALL `{{ library }}.replace_rows`(p_flow, p_lock, v_job, v_result);
    IF v_has_new_options AND v_result.is_sound THEN
      CALL `{{ library }}.apply_table_options`(p_flow.destination_id, p_shape.layout.columns, p_flow.table_options);
    END IF;
  END IF;
  IF p_risk IS NOT NULL THEN
    EXECUTE IMMEDIATE 'DROP TABLE IF EXISTS _SESSION.bqtools_old_rows';
  END IF;

  IF NOT v_result.is_sound THEN
    EXECUTE IMMEDIATE p_memory.checks_sql INTO v_checks;
  END IF;
  CALL `{{ library }}.find_destination`(p_flow.destination_id, v_table);
  SET v_notes = `{{ library }}.refresh_notes`(p_flow, v_job, v_result, v_checks, v_table);
  IF v_result.is_written THEN
    CALL `{{ library }}.write_notes`(p_lock, v_notes, FALSE);
  ELSE
    CALL `{{ library }}.record_notes`(p_lock, v_notes, FALSE);
  END IF;

  SET p_is_done = v_result.is_sound;
  SET v_findings = v_result.findings;
  IF p_condition = 'edited' THEN
    SET v_findings = ARRAY_CONCAT(v_findings, [`{{ library }}.whole_finding`('edited_by_hand', '')]);
  ELSEIF v_result.is_sound AND NOT v_result.is_written THEN
    SET v_findings = ARRAY_CONCAT(v_findings, [`{{ library }}.whole_finding`('unchanged', '')]);
  END IF;
  SET p_outcome = STRUCT(
    ARRAY<DATE>[] AS dates, IF(v_result.is_written, v_result.row_count, 0) AS rows_written, v_findings AS findings
  );
END
