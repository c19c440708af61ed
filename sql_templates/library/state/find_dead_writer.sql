/*
Internal: the writer whose lease has ended, or an empty text if there is none.

The time stands still in a transaction, so `lease_expires_at` counts from the start of the last one, and may have passed
by its commit. The state table was modified at the commit, and the lease counts from then too. That time proves nothing
once no script could still be running, or while any run alters the table to bring its format up to date.
*/
{% import 'library/state/locks.sql' as locks with context %}
CREATE OR REPLACE PROCEDURE `{{ library }}.find_dead_writer`(p_state_id STRING, OUT p_writer STRING)
OPTIONS (description = {{ description | literal }})
BEGIN
  EXECUTE IMMEDIATE FORMAT(
    '''SELECT IFNULL(MAX(writer), '')
    FROM `%s`
    CROSS JOIN (SELECT MAX(t.modified_at) AS committed_at FROM UNNEST(%s) AS t)
    WHERE
      partition_date IS NULL AND lease_expires_at <= CURRENT_TIMESTAMP()
      AND (
        TIMESTAMP_DIFF(CURRENT_TIMESTAMP(), committed_at, MINUTE) >= {{ locks.lease_minutes }}
        OR TIMESTAMP_DIFF(CURRENT_TIMESTAMP(), lease_expires_at, HOUR) >= 24
        OR format_version < {{ stored_format }}
      )''',
    p_state_id, `{{ library }}.tables_sql`([p_state_id])
  )
  INTO p_writer;
END
