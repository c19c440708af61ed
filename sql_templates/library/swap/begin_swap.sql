/*
Internal: takes the lease, and settles whatever an interrupted swap has left. Gives a lock that holds only while no
other run has taken over.
*/
{% import 'library/types.sql' as types %}
CREATE OR REPLACE PROCEDURE `{{ library }}.begin_swap`(
  p_destination_id STRING, p_lock {{ types.lock }}, OUT p_lease {{ types.lock }}
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_findings {{ types.findings }};

  SET p_lease = STRUCT(
    p_lock.state_id, p_lock.run_id, p_lock.run_id AS seen_writer, FALSE AS waits, FALSE AS sets_lower_bound,
    p_lock.lower_bound
  );
  CALL `{{ library }}.hold_lease`(p_lock);
  BEGIN
    CALL `{{ library }}.finish_swap`(p_destination_id, p_lease, v_findings);
  EXCEPTION WHEN ERROR THEN
    CALL `{{ library }}.release_lease`(p_lease);
    RAISE;
  END;
END
