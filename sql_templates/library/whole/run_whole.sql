/*
Internal: one run of a table or a view. It returns the run's row, or else gives its watch to `run_flows`.
*/
{% import 'library/chain/types.sql' as chain %}
{% import 'library/report/outcomes.sql' as outcomes %}
{% import 'library/types.sql' as types %}
{% import 'library/whole/types.sql' as whole %}
CREATE OR REPLACE PROCEDURE `{{ library }}.run_whole`(
  p_is_view BOOL, p_transform_id STRING, p_destination_id STRING, p_execution JSON, p_table_options JSON,
  p_returns_row BOOL, OUT p_watch {{ chain.watch }}
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_run {{ types.run }} DEFAULT STRUCT(
    GENERATE_UUID(), CURRENT_TIMESTAMP(), IFNULL(@@script.bytes_billed, 0),
    CAST(NULL AS STRING), p_transform_id, p_destination_id
  );
  DECLARE v_is_dry_run BOOL DEFAULT IFNULL(JSON_VALUE(p_execution, '$.dry_run') = 'true', FALSE);
  DECLARE v_flow {{ types.flow }};
  DECLARE v_destination {{ types.destination }};
  DECLARE v_memory {{ whole.memory }};
  DECLARE v_plan {{ whole.plan }};
  DECLARE v_pulses {{ whole.pulses }};
  DECLARE v_report {{ types.plan }};
  DECLARE v_outcome {{ types.outcome }} DEFAULT {{ outcomes.nothing() }};
  DECLARE v_status STRING DEFAULT 'planned';
  DECLARE v_condition STRING DEFAULT 'view';
  DECLARE v_is_done BOOL DEFAULT FALSE;

  BEGIN
    CALL `{{ library }}.open_whole`(
      p_is_view, p_transform_id, p_destination_id, p_execution, p_table_options, v_flow, v_destination
    );
    SET v_is_dry_run = v_flow.options.dry_run;
    IF v_destination.is_swapping AND NOT v_is_dry_run THEN
      CALL `{{ library }}.resume_swap`(
        v_flow.destination_id, v_run.run_id, v_flow.options.execution_mode = 'full', v_destination
      );
    END IF;
    CALL `{{ library }}.read_memory`(v_flow, v_destination.has_state, v_memory);
    IF NOT p_is_view THEN
      CALL `{{ library }}.judge_table`(v_flow.destination_id, v_memory, v_destination, v_condition);
    END IF;
    CALL `{{ library }}.plan_whole`(v_flow, v_destination, v_memory, v_condition, v_plan, v_report);
    CALL `{{ library }}.apply_whole`(
      v_run.run_id, v_flow, v_destination, v_memory, v_condition, v_plan, v_pulses, v_outcome, v_is_done
    );
  EXCEPTION WHEN ERROR THEN
    IF v_is_dry_run THEN
      RAISE;
    END IF;
    SET v_outcome = {{ outcomes.nothing(outcomes.stopped('@@error.message', 'v_flow')) }};
  END;

  IF NOT v_is_dry_run THEN
    IF v_plan.reason IS NOT NULL AND NOT v_is_done THEN
      SET v_report = `{{ library }}.whole_report`(NULL, v_plan.price, v_plan.findings);
    END IF;
    CALL `{{ library }}.close_run`(v_run, v_flow, v_destination.has_log, v_report, v_outcome, v_status);
  END IF;
  IF p_returns_row THEN
    SELECT *
    FROM `{{ library }}.run_result`(
      v_status, v_flow, v_report, v_outcome,
      (SELECT MAX(d.modified_at) FROM UNNEST(v_flow.dependencies) AS d WHERE d.kind = 'lookup')
    );
  ELSE
    SET p_watch = `{{ library }}.flow_watch`(
      v_flow, v_run.started_at, v_status, v_report.findings, v_plan.notes.spending, NULL, v_pulses
    );
  END IF;
END
