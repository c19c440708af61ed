/*
Internal: checks the arguments for a table or view, and looks up its tables. It writes nothing.
*/
{% import 'library/ids.sql' as ids %}
{% import 'library/types.sql' as types %}
CREATE OR REPLACE PROCEDURE `{{ library }}.open_whole`(
  p_is_view BOOL, p_transform_id STRING, p_destination_id STRING, p_execution JSON, p_table_options JSON,
  OUT p_flow {{ types.flow }}, OUT p_destination {{ types.destination }}
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_argument STRING DEFAULT IF(p_is_view, 'view_id', 'destination_table_id');
  DECLARE v_transform_id STRING DEFAULT {{ ids.checked('p_transform_id', 'transform_resource_id') }};
  DECLARE v_destination_id STRING DEFAULT {{ ids.checked('p_destination_id', "' || v_argument || '") }};
  DECLARE v_transform {{ types.transform }};
  DECLARE v_execution, v_table_options JSON;

  CALL `{{ library }}.read_options`(
    v_transform_id, p_execution, p_table_options, v_transform, v_execution, v_table_options
  );
  CALL `{{ library }}.locate_flow`(
    NULL, v_transform, v_destination_id, v_execution, v_table_options, p_flow, p_destination
  );
  IF p_is_view AND p_destination.created_at IS NULL THEN
    RAISE USING MESSAGE = FORMAT('The view %s does not exist. Create it, or run bqtools deploy.', v_destination_id);
  END IF;
END
