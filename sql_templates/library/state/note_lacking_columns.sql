/*
Internal: notes that the built dates of a table lack some columns, which it is about to gain. Flows downstream then wait
for those dates, until this table's own flow has rebuilt them or has found that it will not.
*/
{% import 'library/ids.sql' as ids %}
{% import 'library/types.sql' as types %}
CREATE OR REPLACE PROCEDURE `{{ library }}.note_lacking_columns`(p_table_id STRING, p_added {{ types.columns }})
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_table {{ types.destination }};

  CALL `{{ library }}.find_destination`(p_table_id, v_table);
  IF NOT v_table.has_state THEN
    RETURN;
  END IF;
  CALL `{{ library }}.open_state`(p_table_id, TRUE);
  EXECUTE IMMEDIATE FORMAT(
    '''UPDATE `%s` SET lacking_columns = ARRAY_CONCAT(IFNULL(lacking_columns, []), @added), is_filling = TRUE
    WHERE built_at IS NOT NULL''',
    {{ ids.own_table('p_table_id', 'state') }}
  )
  USING ARRAY(SELECT c.name FROM UNNEST(p_added) AS c) AS added;
END
