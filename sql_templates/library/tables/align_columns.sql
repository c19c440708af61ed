/*
Internal: makes an existing table ready for a transform's rows under an `on_schema_change` policy, or raises before any
row changes. Gives the table's layout with the transform's columns and the lists to insert them with.
*/
{% import 'library/tables/schemas.sql' as schemas %}
{% import 'library/types.sql' as types %}
CREATE OR REPLACE PROCEDURE `{{ library }}.align_columns`(
  p_table_id STRING, p_existing {{ types.layout }}, p_columns {{ types.columns }}, p_policy STRING,
  p_table_options JSON, OUT p_layout {{ types.layout }}
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_changes {{ types.changes }} DEFAULT [];
  DECLARE v_added {{ types.columns }} DEFAULT [];
  DECLARE v_names STRING;
  DECLARE v_refusal STRING;

  IF p_existing.date_column IS NULL THEN
    RAISE USING MESSAGE = FORMAT(
      '%s is not partitioned by day on a DATE, DATETIME or TIMESTAMP column. %s',
      p_table_id, 'Rebuild it with execution_mode full, or choose another destination.'
    );
  END IF;

  SET v_names = {{ schemas.other_names(library, 'p_columns', 'p_existing.date_column') | indent(2) }};
  SET p_layout = STRUCT(
    p_columns AS columns, p_existing.date_column, p_existing.date_type, p_existing.clustering,
    v_names AS insert_names, v_names AS insert_values
  );
  IF TO_JSON_STRING(p_existing.columns) != TO_JSON_STRING(p_columns) THEN
    SET v_changes = `{{ library }}.field_changes`(p_existing.columns, p_columns);
  END IF;
  IF ARRAY_LENGTH(v_changes) = 0 THEN
    RETURN;
  END IF;

  SET v_refusal = `{{ library }}.misfits_text`(v_changes, p_existing.date_column, p_policy);
  IF v_refusal IS NOT NULL THEN
    RAISE USING MESSAGE = FORMAT(
      'The transform does not fit %s (on_schema_change is %s): it %s. %s', p_table_id, p_policy, v_refusal,
      CONCAT(
        'Return the columns as the table has them, or rebuild the table with execution_mode full.',
        IF(p_policy = 'fail', ' That keeps columns with values on held dates: return those as NULL.', '')
      )
    );
  END IF;

  IF p_policy = 'extend' THEN
    SET v_added = ARRAY(
      SELECT AS STRUCT c.path AS name, c.new_type AS data_type
      FROM UNNEST(v_changes) AS c WITH OFFSET AS position
      WHERE c.kind = 'added'
      ORDER BY position
    );
  END IF;
  IF ARRAY_LENGTH(v_added) > 0 THEN
    CALL `{{ library }}.add_columns`(p_table_id, v_added, p_table_options);
  END IF;
  CALL `{{ library }}.match_columns`(ARRAY_CONCAT(p_existing.columns, v_added), p_layout);
END
