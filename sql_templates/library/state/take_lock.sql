/*
Internal: updates the lock row, so that BigQuery aborts any rival transaction on this destination. With `lease_minutes`
the lock outlasts the transaction, for work that needs DDL. If the lock has facts, they replace those on the row.

Another run's lease gives way only if it is that of `p_dead_writer`. A run whose own lease has been taken is overtaken,
and so does not wait for it.
*/
{% import 'library/types.sql' as types %}
{% import 'library/state/table.sql' as state %}
{% import 'library/state/locks.sql' as locks with context %}
CREATE OR REPLACE PROCEDURE `{{ library }}.take_lock`(p_lock {{ types.lock }}, p_dead_writer STRING)
OPTIONS (description = {{ description | literal }})
BEGIN
  EXECUTE IMMEDIATE FORMAT(
    '''UPDATE `%s`
    SET
      writer = CASE
        WHEN
          NOT STARTS_WITH(writer, @claim.run_id) AND lease_expires_at > CURRENT_TIMESTAMP()
          AND @claim.seen_writer IS DISTINCT FROM @claim.run_id
          THEN ERROR(CONCAT(
            '{{ locks.busy }}: Run ', writer, ' holds the bqtools lock on this destination.',
            ' Try again when it has finished.'
          ))
        WHEN NOT STARTS_WITH(writer, @claim.run_id) AND writer != @claim.seen_writer
          THEN ERROR(CONCAT('{{ locks.overtaken }}: Run ', writer, ' has written to this destination. Try again.'))
        WHEN
          NOT STARTS_WITH(writer, @claim.run_id) AND lease_expires_at IS NOT NULL AND writer != IFNULL(@dead_writer, '')
          THEN ERROR(CONCAT(
            '{{ locks.lapsed }}: Run ', writer, ' holds the bqtools lock on this destination, and has ended a long',
            ' batch within the last hour. Try again when it has finished.'
          ))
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
  USING p_lock AS claim, p_dead_writer AS dead_writer;
END
