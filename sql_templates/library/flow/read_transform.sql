/*
Internal: checks that a transform exists, and reads its code and the options that it carries in `<transform>_options()`.
Where that function is the user's, a deploy puts what it has found into `<transform>_found_options()`.
*/
{% import 'library/ids.sql' as ids %}
{% import 'library/types.sql' as types %}
{% import 'library/metadata/routines.sql' as routines %}
CREATE OR REPLACE PROCEDURE `{{ library }}.read_transform`(p_id STRING, OUT p_transform {{ types.transform }})
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_revision STRING;
  DECLARE v_length INT64;
  DECLARE v_code {{ types.code }};
  DECLARE v_routines ARRAY<STRING>;
  DECLARE v_name STRING DEFAULT {{ ids.name('p_id') }};
  DECLARE v_execution, v_table_options JSON;

  EXECUTE IMMEDIATE FORMAT(
    '''SELECT
      {{ routines.revision }}, LENGTH(routine_definition), `{{ library }}.read_code`(routine_definition, TRUE), names
    FROM (
      SELECT
        MAX(IF(routine_name = @name AND routine_type = 'TABLE FUNCTION', routine_definition, NULL))
          AS routine_definition,
        ARRAY_AGG(routine_name) AS names
      FROM `%s`.INFORMATION_SCHEMA.ROUTINES
      WHERE routine_name IN (%T, %T, %T)
    )''',
    {{ ids.dataset('p_id') }}, v_name, CONCAT(v_name, '_options'), CONCAT(v_name, '_found_options')
  )
  INTO v_revision, v_length, v_code, v_routines
  USING v_name AS name;
  IF v_revision IS NULL THEN
    RAISE USING MESSAGE = FORMAT(
      'The transform %s does not exist. Create it as a table function of (start_date DATE, end_date DATE), %s',
      p_id, 'or of no arguments for a table that is replaced whole.'
    );
  END IF;

{% for suffix in ('_options', '_found_options') %}
  IF CONCAT(v_name, '{{ suffix }}') IN UNNEST(v_routines) THEN
    CALL `{{ library }}.read_carried_options`(CONCAT(p_id, '{{ suffix }}'), v_execution, v_table_options);
  END IF;
{% endfor %}

  SET p_transform = STRUCT(
    p_id AS id, v_revision AS revision, v_length AS body_length, v_code AS code, v_execution AS execution_options,
    v_table_options AS table_options
  );
END
