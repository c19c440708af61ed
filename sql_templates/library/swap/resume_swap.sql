/*
Internal: ends a swap that another run left unfinished, and looks up the destination anew. While that run's lease holds,
this is a lost lock.
*/
{% import 'library/types.sql' as types %}
CREATE OR REPLACE PROCEDURE `{{ library }}.resume_swap`(
  p_destination_id STRING, p_run_id STRING, p_waits BOOL, INOUT p_destination {{ types.destination }}
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_lease {{ types.lock }};

  CALL `{{ library }}.open_state`(p_destination_id, p_destination.has_state);
  CALL `{{ library }}.begin_swap`(p_destination_id, p_run_id, p_waits, v_lease);
  CALL `{{ library }}.release_lease`(v_lease);
  CALL `{{ library }}.find_destination`(p_destination_id, p_destination);
END
