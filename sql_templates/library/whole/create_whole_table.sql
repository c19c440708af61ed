/*
Internal: creates the destination of `refresh_table` empty, if it is missing, or else gives it the transform's new
columns. A deploy calls it, since a table function cannot be created over a table or column that does not exist.
*/
{% import 'library/ids.sql' as ids %}
{% import 'library/types.sql' as types %}
{% import 'library/whole/types.sql' as whole %}
CREATE OR REPLACE PROCEDURE `{{ library }}.create_whole_table`(
  p_transform_id STRING, p_destination_id STRING, p_table_options JSON
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_transform_id STRING DEFAULT {{ ids.checked('p_transform_id', 'The transform') }};
  DECLARE v_table_id STRING DEFAULT {{ ids.checked('p_destination_id', 'The destination') }};
  DECLARE v_transform {{ types.transform }};
  DECLARE v_table {{ types.destination }};
  DECLARE v_shape {{ whole.shape }};
  DECLARE v_execution, v_table_options JSON;

  CALL `{{ library }}.read_options`(v_transform_id, NULL, p_table_options, v_transform, v_execution, v_table_options);
  CALL `{{ library }}.find_destination`(v_table_id, v_table);
  -- In the middle of a swap the destination is missing only for a moment.
  IF v_table.is_swapping THEN
    RETURN;
  END IF;
  CALL `{{ library }}.read_shape`(v_transform_id, v_table_id, v_table_options, NULL, v_shape);
  CALL `{{ library }}.fit_table`(v_table_id, v_shape, v_table_options);
END
