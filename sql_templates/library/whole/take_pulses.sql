/*
Internal: finds out how each of some inputs can be watched for streamed rows, and adds its pulse to the others.
*/
{% import 'library/whole/types.sql' as whole %}
CREATE OR REPLACE PROCEDURE `{{ library }}.take_pulses`(p_ids ARRAY<STRING>, INOUT p_pulses {{ whole.pulses }})
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_done INT64 DEFAULT 0;
  DECLARE v_pulse, v_bytes_before INT64;
  DECLARE v_id, v_method STRING;

  WHILE v_done < ARRAY_LENGTH(p_ids) DO
    SET v_id = p_ids[OFFSET(v_done)];
    SET v_done = v_done + 1;
    SET v_method = 'count';
    SET v_bytes_before = @@script.bytes_processed;
    BEGIN
      EXECUTE IMMEDIATE CONCAT('SELECT ', `{{ library }}.pulse_sql`(v_id, v_method)) INTO v_pulse;
    EXCEPTION WHEN ERROR THEN
      -- If the table cannot be read at all, the transform will say so.
      SET v_pulse = NULL;
    END;
    IF v_pulse IS NULL OR @@script.bytes_processed > v_bytes_before THEN
      SET v_method = IF(ENDS_WITH(v_id, '_'), 'none', 'buffer');
      EXECUTE IMMEDIATE CONCAT('SELECT ', `{{ library }}.pulse_sql`(v_id, v_method)) INTO v_pulse;
    END IF;
    SET p_pulses = ARRAY_CONCAT(p_pulses, [STRUCT(v_id AS id, v_method AS method, v_pulse AS pulse)]);
  END WHILE;
END
