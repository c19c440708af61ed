/*
Internal: updates the lock row, so that BigQuery aborts any rival transaction on this destination. With
`p_lease_minutes` the lock outlasts the transaction, for work that needs DDL.
*/
{% import 'library/types.sql' as types %}
CREATE OR REPLACE PROCEDURE `{{ library }}.take_lock`(p_lock {{ types.lock }}, p_lease_minutes INT64)
OPTIONS (description = {{ description | literal }})
BEGIN
  EXECUTE IMMEDIATE FORMAT(
    '''UPDATE `%s`
    SET
      writer = IF(
        NOT STARTS_WITH(writer, @claim.run_id)
          AND (lease_expires_at > CURRENT_TIMESTAMP() OR writer != @claim.seen_writer),
        ERROR(CONCAT('Run ', writer, ' holds the bqtools lock on this destination. Try again when it has finished.')),
        CONCAT(@claim.run_id, ' at ', CAST(CURRENT_TIMESTAMP() AS STRING))
      ),
      lease_expires_at = TIMESTAMP_ADD(CURRENT_TIMESTAMP(), INTERVAL @minutes MINUTE),
      lower_bound = IF(@claim.sets_lower_bound, @claim.lower_bound, lower_bound)
    WHERE partition_date IS NULL''',
    p_lock.state_id
  )
  USING p_lock AS claim, p_lease_minutes AS minutes;
END
