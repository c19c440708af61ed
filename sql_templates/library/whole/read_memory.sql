/*
Internal: reads the state of a table or view, after repairing it if need be. It also writes the SQL that the plan needs,
which saves a job.
*/
{% import 'library/state/table.sql' as state %}
{% import 'library/types.sql' as types %}
{% import 'library/whole/types.sql' as whole %}
CREATE OR REPLACE PROCEDURE `{{ library }}.read_memory`(
  p_flow {{ types.flow }}, p_has_state BOOL, OUT p_memory {{ whole.memory }}
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_query STRING DEFAULT CONCAT(
    'WITH state AS (', {{ state.query('p_flow.destination_id', 'p_has_state', whole.columns) }}, ')\n',
    r"""{% include 'library/whole/steps/memory.sql' %}"""
  );

  EXECUTE IMMEDIATE v_query INTO p_memory USING p_flow AS flow;
  IF p_memory.is_damaged AND NOT p_flow.options.dry_run THEN
    CALL `{{ library }}.open_state`(p_flow.destination_id, TRUE);
    EXECUTE IMMEDIATE v_query INTO p_memory USING p_flow AS flow;
  END IF;
END
