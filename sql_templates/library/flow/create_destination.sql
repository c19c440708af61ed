/*
Internal: creates a flow's destination empty, if it is missing, as its first run would. A deploy calls it,
since a table function cannot be created over a table that does not exist.
*/
{% import 'library/ids.sql' as ids %}
{% import 'library/types.sql' as types %}
CREATE OR REPLACE PROCEDURE `{{ library }}.create_destination`(
  p_transform_id STRING, p_destination_id STRING, p_table_options JSON
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_transform_id STRING DEFAULT {{ ids.checked('p_transform_id', 'The transform') }};
  DECLARE v_destination_id STRING DEFAULT {{ ids.checked('p_destination_id', 'The destination') }};
  DECLARE v_transform {{ types.transform }};
  DECLARE v_destination {{ types.destination }};
  DECLARE v_table_options JSON;
  DECLARE v_existing, v_layout {{ types.layout }};
  DECLARE v_needs_swap BOOL;

  CALL `{{ library }}.read_transform`(v_transform_id, v_transform);
  CALL `{{ library }}.find_destination`(v_destination_id, v_destination);
  -- In the middle of a swap the destination is missing only for a moment.
  IF v_destination.created_at IS NOT NULL OR v_destination.is_swapping THEN
    RETURN;
  END IF;
  CALL `{{ library }}.check_options`(NULL, p_table_options, NULL);
  CALL `{{ library }}.merge_options`(p_table_options, v_transform.table_options, v_table_options);
  CALL `{{ library }}.prepare_destination`(
    v_transform_id, v_destination_id, FALSE, FALSE, NULL, v_table_options, [], v_existing, v_layout, v_needs_swap
  );
END
