/*
Internal: creates a table in a shape if it is missing, or else adds the columns that it lacks.
*/
{% import 'library/whole/types.sql' as whole %}
CREATE OR REPLACE PROCEDURE `{{ library }}.fit_table`(
  p_table_id STRING, p_shape {{ whole.shape }}, p_table_options JSON
)
OPTIONS (description = {{ description | literal }})
BEGIN
  IF ARRAY_LENGTH(p_shape.existing.columns) = 0 THEN
    CALL `{{ library }}.create_first_table`(p_table_id, p_shape.layout, p_shape.partitioning, p_table_options);
  ELSEIF ARRAY_LENGTH(p_shape.added) > 0 THEN
    CALL `{{ library }}.add_columns`(p_table_id, p_shape.added, p_table_options);
  END IF;
END
