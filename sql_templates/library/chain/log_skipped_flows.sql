/*
Internal: logs each skipped flow as its last run did, with one statement for each dataset. They share the look's bytes.
*/
{% import 'library/ids.sql' as ids %}
{% import 'library/chain/types.sql' as chain %}
{% import 'library/report/log.sql' as log with context %}
CREATE OR REPLACE PROCEDURE `{{ library }}.log_skipped_flows`(
  p_records {{ chain.records }}, p_skipped ARRAY<INT64>, p_started_at TIMESTAMP, p_bytes_billed INT64
)
OPTIONS (description = {{ description | literal }})
BEGIN
  FOR v_log IN (
    SELECT {{ ids.run_log('r.destination_id') }} AS id, ARRAY_AGG(position) AS positions
    FROM UNNEST(p_records) AS r WITH OFFSET AS position
    WHERE position IN UNNEST(p_skipped)
    GROUP BY id
  ) DO
    EXECUTE IMMEDIATE FORMAT(
      """INSERT INTO `%s` ({{ log.columns | join(', ') }})
      SELECT
        {{ stored_format }}, GENERATE_UUID(), @job_id, @started_at, CURRENT_TIMESTAMP(), r.watch.source_id,
        r.watch.transform_id, r.destination_id, r.watch.revision, 'incremental', 'idle', [], r.watch.held_date_count, 0,
        @bytes_billed, r.watch.warnings, NULL,
        ARRAY_CONCAT(
          r.watch.findings,
          `{{ library }}.listed_findings`([
            STRUCT(
              'unchanged' AS code, 'note' AS level, ARRAY<DATE>[] AS dates,
              'Nothing that it reads has changed since a run found nothing to do.' AS message, '' AS detail
            )
          ])
        )
      FROM UNNEST(@records) AS r WITH OFFSET AS position
      WHERE position IN UNNEST(@positions)""",
      v_log.id
    )
    USING
      p_records AS records, v_log.positions AS positions, @@script.job_id AS job_id, p_started_at AS started_at,
      DIV(p_bytes_billed, ARRAY_LENGTH(p_skipped)) AS bytes_billed;
  END FOR;
END
