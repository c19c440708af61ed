/*
Internal: checks that a transform exists, and reads its revision and the options that it carries in
`<transform>_options()`. The same statement lists which of `p_table_ids` exist.
*/
{% import 'library/types.sql' as types %}
CREATE OR REPLACE PROCEDURE `{{ library }}.read_carried_options`(
  p_transform_id STRING, p_table_ids ARRAY<STRING>, OUT p_revision STRING, OUT p_carried JSON,
  OUT p_tables {{ types.tables }}
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_options_id STRING DEFAULT CONCAT(p_transform_id, '_options');
  DECLARE v_has_options BOOL;

  EXECUTE IMMEDIATE FORMAT(
    '''SELECT
      MAX(IF(r.id = @transform_id AND r.routine_type = 'TABLE FUNCTION', r.revision, NULL)),
      COUNTIF(r.id != @transform_id) > 0,
      %s
    FROM UNNEST(%s) AS r''',
    `{{ library }}.tables_sql`(p_table_ids), `{{ library }}.routines_sql`([p_transform_id, v_options_id])
  )
  INTO p_revision, v_has_options, p_tables
  USING p_transform_id AS transform_id;

  SET p_carried = NULL;
  IF p_revision IS NULL THEN
    RAISE USING MESSAGE = FORMAT(
      'The transform %s does not exist. Create it as a table function of (start_date DATE, end_date DATE).',
      p_transform_id
    );
  ELSEIF v_has_options THEN
    EXECUTE IMMEDIATE FORMAT('SELECT `%s`()', v_options_id) INTO p_carried;
    IF JSON_TYPE(p_carried) != 'object' OR EXISTS (
      SELECT 1 FROM UNNEST(JSON_KEYS(p_carried, 1)) AS key
      WHERE key NOT IN ('execution_options', 'destination_table_options')
    ) THEN
      RAISE USING MESSAGE = FORMAT(
        '%s() returns %s. It must return a JSON object with execution_options, destination_table_options or both.',
        v_options_id, LEFT(TO_JSON_STRING(p_carried), 200)
      );
    END IF;
  END IF;
END
