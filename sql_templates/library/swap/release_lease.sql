/*
Internal: ends this run's lease, if it still has one.
*/
{% import 'library/types.sql' as types %}
CREATE OR REPLACE PROCEDURE `{{ library }}.release_lease`(p_lease {{ types.lock }})
OPTIONS (description = {{ description | literal }})
BEGIN
  EXECUTE IMMEDIATE FORMAT(
    'UPDATE `%s` SET lease_expires_at = NULL WHERE STARTS_WITH(writer, @run_id)', p_lease.state_id
  )
  USING p_lease.run_id AS run_id;
END
