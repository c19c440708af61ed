/*
Internal: takes the lease, and settles whatever an interrupted swap has left.
*/
{% import 'library/types.sql' as types %}
{% import 'library/swap/leases.sql' as leases %}
CREATE OR REPLACE PROCEDURE `{{ library }}.begin_swap`(
  p_destination_id STRING, p_run_id STRING, p_waits BOOL, OUT p_lease {{ types.lock }}
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_findings {{ types.findings }};
  DECLARE v_is_swapped BOOL;

  CALL `{{ library }}.hold_lease`({{ leases.first('p_destination_id', 'p_run_id', 'p_waits') }});
  SET p_lease = {{ leases.renewed('p_destination_id', 'p_run_id') }};
  BEGIN
    CALL `{{ library }}.finish_swap`(p_destination_id, p_lease, v_findings, v_is_swapped);
  EXCEPTION WHEN ERROR THEN
    CALL `{{ library }}.release_lease`(p_lease);
    RAISE;
  END;
END
