/*
Internal: ends a swap that another run left unfinished, and lists the tables anew. While that run's lease holds, this is
a lost lock.
*/
{% import 'library/types.sql' as types %}
CREATE OR REPLACE PROCEDURE `{{ library }}.resume_swap`(
  p_destination_id STRING, p_run_id STRING, p_waits BOOL, INOUT p_tables {{ types.tables }}
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_lease {{ types.lock }};

  CALL `{{ library }}.ensure_state`(p_destination_id, p_tables, TRUE);
  CALL `{{ library }}.begin_swap`(
    p_destination_id, `{{ library }}.plain_lock`(p_destination_id, p_run_id, p_waits), v_lease
  );
  CALL `{{ library }}.release_lease`(v_lease);
  EXECUTE IMMEDIATE CONCAT(
    'SELECT ',
    `{{ library }}.tables_sql`(
      ARRAY_CONCAT(
        `{{ library }}.destination_table_ids`(p_destination_id), ARRAY(SELECT t.id FROM UNNEST(p_tables) AS t)
      )
    )
  ) INTO p_tables;
END
