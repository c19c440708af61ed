/*
Internal: inserts a transform's rows into an empty table, and says whether they may stay. The assertions come later.

The rows are hashed, to tell whether they are the same as before, if they are few enough for that to be cheap. Policy
tags could hide or mask their values.
*/
{% import 'library/types.sql' as types %}
{% import 'library/whole/types.sql' as whole %}
CREATE OR REPLACE PROCEDURE `{{ library }}.fill_table`(
  p_flow {{ types.flow }}, p_job {{ whole.job }}, p_table_id STRING, OUT p_result {{ whole.result }}
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_bytes_before INT64 DEFAULT @@script.bytes_processed;
  DECLARE v_findings {{ types.findings }};
  DECLARE v_rows, v_hash, v_read_bytes INT64;
  DECLARE v_has_moved BOOL;

  BEGIN
    EXECUTE IMMEDIATE FORMAT(
      'INSERT INTO `%s` (%s) SELECT %s FROM `%s`() AS bqtools_row',
      p_table_id, p_job.shape.names, p_job.shape.names, p_flow.transform_id
    );
  EXCEPTION WHEN ERROR THEN
    SET v_findings = [`{{ library }}.error_finding`(@@error.message, 'the INSERT', [])];
    SET p_result = {{ whole.value_of(whole.result_fields, is_sound='FALSE', findings='v_findings') | indent(4) }};
    RETURN;
  END;
  SET v_read_bytes = COALESCE(NULLIF(@@script.bytes_processed - v_bytes_before, 0), p_job.plan.price);

  EXECUTE IMMEDIATE FORMAT(
    IF(
      IF(p_job.old_rows > 0, p_job.old_bytes, v_read_bytes) <= {{ types.small_bytes }} AND NOT p_job.shape.is_protected,
      '''SELECT COUNT(*), FARM_FINGERPRINT(CAST(IFNULL(SUM(CAST(FARM_FINGERPRINT(text) AS NUMERIC)), 0) AS STRING))
      FROM (SELECT TO_JSON_STRING(bqtools_row) AS text FROM `%s` AS bqtools_row WHERE %s)''',
      'SELECT COUNT(*), CAST(NULL AS INT64) FROM `%s` AS bqtools_row WHERE %s'
    ),
    p_table_id, p_job.shape.new_filter
  )
  INTO v_rows, v_hash;

  CALL `{{ library }}.find_moved_inputs`(p_flow, p_job.plan.built_with, v_has_moved);
  CALL `{{ library }}.guard_rows`(p_flow, p_job, p_table_id, v_rows, v_has_moved, v_findings);
  SET p_result = STRUCT(
    ARRAY_LENGTH(v_findings) = 0 AS is_sound, v_findings AS findings, v_rows AS row_count, v_hash AS rows_hash,
    v_read_bytes AS read_bytes, v_has_moved AS has_moved, FALSE AS is_written
  );
END
