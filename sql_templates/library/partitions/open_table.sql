/*
Internal: lists which of a table and its companions exist, after ending any swap that was left unfinished.
*/
{% import 'library/types.sql' as types %}
CREATE OR REPLACE PROCEDURE `{{ library }}.open_table`(p_table_id STRING, OUT p_tables {{ types.tables }})
OPTIONS (description = {{ description | literal }})
BEGIN
  EXECUTE IMMEDIATE CONCAT(
    'SELECT ', `{{ library }}.tables_sql`(`{{ library }}.destination_table_ids`(p_table_id))
  ) INTO p_tables;
  IF `{{ library }}.is_swapping`(p_tables, p_table_id) THEN
    CALL `{{ library }}.resume_swap`(p_table_id, GENERATE_UUID(), TRUE, p_tables);
  END IF;
END
