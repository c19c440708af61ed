/*
Internal: adds a row to `bqtools_runs` in the destination's dataset. The log is not partitioned, so a default partition
expiry cannot shorten it. A call with bad arguments has no flow: it is logged only if the log exists.
*/
{% import 'library/ids.sql' as ids %}
{% import 'library/types.sql' as types %}
CREATE OR REPLACE PROCEDURE `{{ library }}.log_run`(
  p_run {{ types.run }}, p_flow {{ types.flow }}, p_tables {{ types.tables }}, p_status STRING,
  p_reasons {{ types.reasons }},
  p_held_date_count INT64, p_outcome {{ types.outcome }}, p_error STRING
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_destination_id STRING DEFAULT {{ ids.checked('p_run.destination_id', 'destination_table_id') }};
  DECLARE v_log_id STRING DEFAULT CONCAT({{ ids.dataset('v_destination_id') }}, '.bqtools_runs');

  IF p_flow.destination_id IS NOT NULL AND NOT `{{ library }}.has_table`(p_tables, v_log_id) THEN
    CALL `{{ library }}.create_if_missing`(
      v_log_id,
      CONCAT(
        '''(
          format_version INT64, run_id STRING, job_id STRING, started_at TIMESTAMP, finished_at TIMESTAMP,
          source_id STRING, transform_id STRING, destination_id STRING, revision STRING, execution_mode STRING,
          status STRING, reasons {{ types.reasons }}, held_date_count INT64, rows_written INT64,
          bytes_billed INT64, warnings ARRAY<STRING>, error STRING
        ) CLUSTER BY destination_id ''',
        `{{ library }}.own_table_options_sql`('One row for each call of run_flow.')
      )
    );
  END IF;

  EXECUTE IMMEDIATE FORMAT(
    '''INSERT INTO `%s` (
      format_version, run_id, job_id, started_at, finished_at, source_id, transform_id, destination_id, revision,
      execution_mode, status, reasons, held_date_count, rows_written, bytes_billed, warnings, error
    )
    VALUES (
      1, @run_id, @job_id, @started_at, CURRENT_TIMESTAMP(), @source_id, @transform_id, @destination_id, @revision,
      @execution_mode, @status, @reasons, @held_date_count, @rows_written, @bytes_billed, @warnings, @error
    )''',
    v_log_id
  )
  USING
    p_run.run_id AS run_id, @@script.job_id AS job_id, p_run.started_at AS started_at,
    IFNULL(p_flow.source_id, p_run.source_id) AS source_id,
    IFNULL(p_flow.transform_id, p_run.transform_id) AS transform_id,
    v_destination_id AS destination_id, p_flow.revision AS revision, p_flow.options.execution_mode AS execution_mode,
    p_status AS status, p_reasons AS reasons, p_held_date_count AS held_date_count,
    p_outcome.rows_written AS rows_written, @@script.bytes_billed - p_run.bytes_billed_before AS bytes_billed,
    p_outcome.warnings AS warnings, p_error AS error;
END
