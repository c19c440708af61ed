/*
Internal: looks up a table and its companions, after ending any swap that was left unfinished.
*/
{% import 'library/types.sql' as types %}
CREATE OR REPLACE PROCEDURE `{{ library }}.open_table`(p_table_id STRING, OUT p_table {{ types.destination }})
OPTIONS (description = {{ description | literal }})
BEGIN
  CALL `{{ library }}.find_destination`(p_table_id, p_table);
  IF p_table.is_swapping THEN
    CALL `{{ library }}.resume_swap`(p_table_id, GENERATE_UUID(), TRUE, p_table);
  END IF;
END
