/*
Internal: updates the lock row, so that BigQuery aborts any rival transaction on this destination. With `lease_minutes`
the lock outlasts the transaction, for work that needs DDL. If the lock has facts, they replace those on the row.
*/
{% import 'library/types.sql' as types %}
{% import 'library/state/table.sql' as state %}
{% import 'library/state/locks.sql' as locks with context %}
CREATE OR REPLACE PROCEDURE `{{ library }}.take_lock`(p_lock {{ types.lock }})
OPTIONS (description = {{ description | literal }})
BEGIN
  EXECUTE IMMEDIATE FORMAT(
    '''UPDATE `%s`
    SET
      writer = CASE
        WHEN NOT STARTS_WITH(writer, @claim.run_id) AND lease_expires_at > CURRENT_TIMESTAMP()
          THEN ERROR(CONCAT(
            '{{ locks.busy }}: Run ', writer, ' holds the bqtools lock on this destination.',
            ' Try again when it has finished.'
          ))
        WHEN NOT STARTS_WITH(writer, @claim.run_id) AND writer != @claim.seen_writer
          THEN ERROR(CONCAT('{{ locks.overtaken }}: Run ', writer, ' has written to this destination. Try again.'))
        ELSE CONCAT(@claim.run_id, ' at ', CAST(CURRENT_TIMESTAMP() AS STRING))
      END,
      lease_expires_at = TIMESTAMP_ADD(CURRENT_TIMESTAMP(), INTERVAL @claim.lease_minutes MINUTE)
      %s
    WHERE partition_date IS NULL''',
    p_lock.state_id,
    IF(
      p_lock.facts.source_id IS NULL,
      '',
      ''', format_version = {{ stored_format }}
{% for name in state.fact_columns %}
      , {{ name }} = @claim.facts.{{ name }}
{% endfor %}
      '''
    )
  )
  USING p_lock AS claim;
END
