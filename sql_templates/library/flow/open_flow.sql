/*
Internal: checks the arguments of `run_flow`, merges them with the options that the transform carries, and looks up the
flow's tables. It writes nothing.
*/
{% import 'library/ids.sql' as ids %}
{% import 'library/types.sql' as types %}
CREATE OR REPLACE PROCEDURE `{{ library }}.open_flow`(
  p_source_id STRING, p_transform_id STRING, p_destination_id STRING, p_execution JSON, p_table_options JSON,
  OUT p_flow {{ types.flow }}, OUT p_destination {{ types.destination }}
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_source_id STRING DEFAULT {{ ids.checked('p_source_id', 'source_table_id') }};
  DECLARE v_transform_id STRING DEFAULT {{ ids.checked('p_transform_id', 'transform_resource_id') }};
  DECLARE v_destination_id STRING DEFAULT {{ ids.checked('p_destination_id', 'destination_table_id') }};
  DECLARE v_transform {{ types.transform }};
  DECLARE v_execution, v_table_options JSON;

  CALL `{{ library }}.read_options`(
    v_transform_id, p_execution, p_table_options, v_transform, v_execution, v_table_options
  );
  -- A deploy has found the dated table behind a view that is named as the source.
  IF JSON_VALUE(v_execution['definitions']['behind'][v_source_id]) IS NOT NULL THEN
    SET v_source_id = JSON_VALUE(v_execution['definitions']['behind'][v_source_id]);
    SET v_source_id = {{ ids.checked('v_source_id', 'The table behind the source') }};
  END IF;
  CALL `{{ library }}.locate_flow`(
    v_source_id, v_transform, v_destination_id, v_execution, v_table_options, p_flow, p_destination
  );
END
