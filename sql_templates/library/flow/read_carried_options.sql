/*
Internal: adds the options that a function returns to those of a transform, whose own win. It checks them first.
*/
{% import 'library/metadata/result_cache.sql' as result_cache %}
CREATE OR REPLACE PROCEDURE `{{ library }}.read_carried_options`(
  p_function_id STRING, INOUT p_execution JSON, INOUT p_table_options JSON
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_is_well_formed BOOL;
  DECLARE v_carried, v_execution, v_table_options JSON;

  EXECUTE IMMEDIATE FORMAT(
    '''SELECT
      carried,
      JSON_TYPE(carried) = 'object' AND NOT EXISTS (
        SELECT 1 FROM UNNEST(JSON_KEYS(carried, 1)) AS key
        WHERE key NOT IN ('execution_options', 'destination_table_options')
      )
    FROM (SELECT `%s`() AS carried)
    WHERE {{ result_cache.bypass }}''',
    p_function_id
  )
  INTO v_carried, v_is_well_formed;
  IF NOT v_is_well_formed THEN
    RAISE USING MESSAGE = FORMAT(
      '%s() returns %s. It must return a JSON object with %s.',
      p_function_id, LEFT(TO_JSON_STRING(v_carried), 200), 'execution_options, destination_table_options or both'
    );
  END IF;
  SET v_execution = JSON_QUERY(v_carried, '$.execution_options');
  SET v_table_options = JSON_QUERY(v_carried, '$.destination_table_options');
  BEGIN
    CALL `{{ library }}.check_options`(v_execution, v_table_options, NULL);
  EXCEPTION WHEN ERROR THEN
    RAISE USING MESSAGE = FORMAT('In %s(): %s', p_function_id, @@error.message);
  END;
  CALL `{{ library }}.merge_options`(p_execution, v_execution, p_execution);
  CALL `{{ library }}.merge_options`(p_table_options, v_table_options, p_table_options);
END
