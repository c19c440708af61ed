/*
Internal: adds a transform's new columns to its destination, as its next run would. A deploy calls it, since a table
function cannot be created over a column that does not exist.
*/
{% import 'library/types.sql' as types %}
CREATE OR REPLACE PROCEDURE `{{ library }}.extend_destination`(
  p_transform_id STRING, p_destination_id STRING, p_policy STRING, p_table_options JSON
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_destination {{ types.destination }};
  DECLARE v_existing, v_layout {{ types.layout }};
  DECLARE v_needs_swap BOOL;

  CALL `{{ library }}.find_destination`(p_destination_id, v_destination);
  IF v_destination.is_swapping THEN
    RAISE USING MESSAGE = FORMAT(
      'A full run is replacing %s, or has stopped halfway. Deploy again after a run has ended.', p_destination_id
    );
  END IF;
  CALL `{{ library }}.prepare_destination`(
    p_transform_id, p_destination_id, TRUE, FALSE, p_policy, p_table_options, [], v_existing, v_layout, v_needs_swap
  );
END
