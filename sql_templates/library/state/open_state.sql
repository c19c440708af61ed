/*
Internal: makes a state table ready to be locked, for work that has no survey to say what it needs.
*/
{% import 'library/ids.sql' as ids %}
CREATE OR REPLACE PROCEDURE `{{ library }}.open_state`(p_destination_id STRING, p_has_state BOOL)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_state_id STRING DEFAULT {{ ids.own_table('p_destination_id', 'state') }};
  DECLARE v_format_version INT64;
  DECLARE v_lock_rows INT64 DEFAULT 1;

  IF p_has_state THEN
    EXECUTE IMMEDIATE FORMAT('SELECT MAX(format_version), COUNT(*) FROM `%s` WHERE partition_date IS NULL', v_state_id)
    INTO v_format_version, v_lock_rows;
  END IF;
  IF v_format_version > {{ stored_format }} THEN
    RAISE USING MESSAGE = 'A newer bqtools library wrote the state table. Deploy that version again.';
  END IF;
  CALL `{{ library }}.ensure_state`(p_destination_id, p_has_state, v_format_version);
  IF v_lock_rows != 1 THEN
    CALL `{{ library }}.repair_state`(v_state_id);
  END IF;
END
