/*
Internal: checks that a transform exists, and reads its revision and the options that it carries in
`<transform>_options()`, which it checks too.
*/
{% import 'library/ids.sql' as ids %}
{% import 'library/types.sql' as types %}
{% import 'library/metadata/routines.sql' as routines %}
CREATE OR REPLACE PROCEDURE `{{ library }}.read_transform`(p_id STRING, OUT p_transform {{ types.transform }})
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_revision STRING;
  DECLARE v_length INT64;
  DECLARE v_has_options, v_is_well_formed BOOL;
  DECLARE v_carried, v_execution, v_table_options JSON;

  EXECUTE IMMEDIATE FORMAT(
    '''SELECT
      MAX(IF(routine_name = @name AND routine_type = 'TABLE FUNCTION', {{ routines.revision }}, NULL)),
      MAX(IF(routine_name = @name, LENGTH(routine_definition), NULL)),
      COUNTIF(routine_name != @name) > 0
    FROM `%s`.INFORMATION_SCHEMA.ROUTINES
    WHERE routine_name IN (%T, %T)''',
    {{ ids.dataset('p_id') }}, {{ ids.name('p_id') }}, CONCAT({{ ids.name('p_id') }}, '_options')
  )
  INTO v_revision, v_length, v_has_options
  USING {{ ids.name('p_id') }} AS name;
  IF v_revision IS NULL THEN
    RAISE USING MESSAGE = FORMAT(
      'The transform %s does not exist. Create it as a table function of (start_date DATE, end_date DATE).', p_id
    );
  END IF;

  IF v_has_options THEN
    EXECUTE IMMEDIATE FORMAT(
      '''SELECT
        carried,
        JSON_TYPE(carried) = 'object' AND NOT EXISTS (
          SELECT 1 FROM UNNEST(JSON_KEYS(carried, 1)) AS key
          WHERE key NOT IN ('execution_options', 'destination_table_options')
        )
      FROM (SELECT `%s_options`() AS carried)''',
      p_id
    )
    INTO v_carried, v_is_well_formed;
    IF NOT v_is_well_formed THEN
      RAISE USING MESSAGE = FORMAT(
        '%s_options() returns %s. It must return a JSON object with %s.',
        p_id, LEFT(TO_JSON_STRING(v_carried), 200), 'execution_options, destination_table_options or both'
      );
    END IF;
    SET v_execution = JSON_QUERY(v_carried, '$.execution_options');
    SET v_table_options = JSON_QUERY(v_carried, '$.destination_table_options');
    BEGIN
      CALL `{{ library }}.check_options`(v_execution, v_table_options, NULL);
    EXCEPTION WHEN ERROR THEN
      RAISE USING MESSAGE = FORMAT('In %s_options(): %s', p_id, @@error.message);
    END;
  END IF;

  SET p_transform = STRUCT(
    p_id AS id, v_revision AS revision, v_length AS body_length, v_execution AS execution_options,
    v_table_options AS table_options
  );
END
