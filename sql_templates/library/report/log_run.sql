/*
Internal: adds a row to `bqtools_runs` in the destination's dataset. The log is not partitioned, so a default partition
expiry cannot shorten it. A call with bad arguments has no flow: it is logged only if the log exists.
*/
{% import 'library/ids.sql' as ids %}
{% import 'library/types.sql' as types %}
{% import 'library/report/log.sql' as log with context %}
{% import 'library/report/messages.sql' as messages %}
{% import 'library/state/table.sql' as state %}
CREATE OR REPLACE PROCEDURE `{{ library }}.log_run`(
  p_run {{ types.run }}, p_flow {{ types.flow }}, p_has_log BOOL, p_status STRING, p_plan {{ types.plan }},
  p_outcome {{ types.outcome }}, p_findings {{ types.findings }}
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_destination_id STRING DEFAULT {{ ids.checked('p_run.destination_id', 'destination_table_id') }};
  DECLARE v_log_id STRING DEFAULT {{ ids.run_log('v_destination_id') }};
  DECLARE v_options STRING DEFAULT {{ state.own_options("'One row for each run of a flow.'") }};
  DECLARE v_is_extended BOOL DEFAULT FALSE;

  IF NOT p_has_log THEN
    CALL `{{ library }}.create_if_missing`(
      v_log_id,
      CONCAT(
        '({{ log.columns.items() | map("join", " ") | join(", ") }})',
        " DEFAULT COLLATE '' CLUSTER BY destination_id ", v_options
      )
    );
  END IF;

  LOOP
    BEGIN
      EXECUTE IMMEDIATE FORMAT(
        r"""INSERT INTO `%s` ({{ log.columns | join(', ') }})
        SELECT
          {{ stored_format }}, @run.run_id, @job_id, @run.started_at, CURRENT_TIMESTAMP(),
          IFNULL(@flow.source_id, @run.source_id), IFNULL(@flow.transform_id, @run.transform_id), @destination_id,
          @flow.revision, @flow.options.execution_mode, @status,
          `{{ library }}.run_reasons`(@plan, @dates),
          ARRAY_LENGTH({{ messages.dates('@findings', messages.held_codes) | indent(10) }}),
          @rows_written, @bytes_billed,
          {{ messages.of('@findings', messages.warning_levels, false) | indent(10) }},
          IF(
            @status = 'failed',
            ARRAY_TO_STRING({{ messages.of('@findings', ['error'], false) | indent(12) }}, '\n'),
            NULL
          ),
          `{{ library }}.listed_findings`(@findings)""",
        v_log_id
      )
      USING
        p_run AS run, @@script.job_id AS job_id, p_flow AS flow, v_destination_id AS destination_id,
        p_status AS status, p_plan AS plan, p_outcome.dates AS dates, p_outcome.rows_written AS rows_written,
        p_findings AS findings, @@script.bytes_billed - p_run.bytes_billed_before AS bytes_billed;
      RETURN;
    EXCEPTION WHEN ERROR THEN
      -- To ask first whether the log has an older format would bill every run.
      IF v_is_extended THEN
        RAISE;
      END IF;
      SET v_is_extended = TRUE;
      CALL `{{ library }}.extend_own_table`(v_log_id, '{{ state.added_columns(log.columns) }}', v_options);
    END;
  END LOOP;
END
