/*
Internal: creates a destination's state table, with its lock row, in one statement. A state table that was emptied gets
its lock row back.
*/
{% import 'library/ids.sql' as ids %}
{% import 'library/types.sql' as types %}
CREATE OR REPLACE PROCEDURE `{{ library }}.ensure_state`(
  p_destination_id STRING, p_tables {{ types.tables }}, p_has_lock_row BOOL
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_state_id STRING DEFAULT {{ ids.own_table('p_destination_id', 'state') }};

  IF NOT `{{ library }}.has_table`(p_tables, v_state_id) THEN
    CALL `{{ library }}.create_if_missing`(
      v_state_id,
      FORMAT(
        '%s AS %s',
        `{{ library }}.own_table_options_sql`(FORMAT('What bqtools built each date of %s from.', p_destination_id)),
        `{{ library }}.new_state_sql`()
      )
    );
  ELSEIF NOT p_has_lock_row THEN
    EXECUTE IMMEDIATE FORMAT('INSERT INTO `%s` %s', v_state_id, `{{ library }}.new_state_sql`());
  END IF;
END
