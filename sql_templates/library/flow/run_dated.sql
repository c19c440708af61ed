/*
Internal: one run of a dated flow. It returns the run's row, or else gives its watch to `run_flows`.
*/
{% import 'library/types.sql' as types %}
{% import 'library/chain/types.sql' as chain %}
{% import 'library/report/outcomes.sql' as outcomes %}
{% import 'library/state/locks.sql' as locks with context %}
CREATE OR REPLACE PROCEDURE `{{ library }}.run_dated`(
  p_source_id STRING, p_transform_id STRING, p_destination_id STRING, p_execution JSON, p_table_options JSON,
  p_returns_row BOOL, OUT p_watch {{ chain.watch }}
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_run {{ types.run }} DEFAULT STRUCT(
    GENERATE_UUID(), CURRENT_TIMESTAMP(), IFNULL(@@script.bytes_billed, 0),
    p_source_id, p_transform_id, p_destination_id
  );
  DECLARE v_is_dry_run BOOL DEFAULT IFNULL(JSON_VALUE(p_execution, '$.dry_run') = 'true', FALSE);
  DECLARE v_flow {{ types.flow }};
  DECLARE v_destination {{ types.destination }};
  DECLARE v_observation {{ types.observation }};
  DECLARE v_inspection {{ types.inspection }};
  DECLARE v_plan {{ types.plan }};
  DECLARE v_outcome {{ types.outcome }} DEFAULT {{ outcomes.nothing() }};
  DECLARE v_must_plan BOOL DEFAULT TRUE;
  DECLARE v_status STRING DEFAULT 'planned';
  DECLARE v_step, v_error STRING;

  BEGIN
    CALL `{{ library }}.open_flow`(
      p_source_id, p_transform_id, p_destination_id, p_execution, p_table_options, v_flow, v_destination
    );
    SET v_is_dry_run = v_flow.options.dry_run;

    -- A plan can prove void, for example when another run has written since.
    WHILE v_must_plan DO
      SET v_must_plan = FALSE;
      IF v_destination.is_swapping AND NOT v_is_dry_run THEN
        SET v_step = 'ending an earlier swap';
        CALL `{{ library }}.resume_swap`(
          v_flow.destination_id, v_run.run_id, v_flow.options.execution_mode != 'incremental', v_destination
        );
      END IF;
      SET v_step = 'planning';
      CALL `{{ library }}.observe_sources`(v_flow, v_observation);
      CALL `{{ library }}.survey_flow`(v_flow, v_destination, v_observation, v_inspection, v_plan);
      IF NOT v_is_dry_run AND NOT v_plan.is_refused THEN
        SET v_step = 'preparing the destination';
        CALL `{{ library }}.apply_plan`(
          v_run, v_flow, v_observation, v_inspection, v_plan, v_destination, v_outcome, v_must_plan
        );
      END IF;
    END WHILE;
  EXCEPTION WHEN ERROR THEN
    IF v_is_dry_run THEN
      RAISE;
    END IF;
    -- Our own refusals say what they are about. BigQuery's errors need the step, and the dates that it was for.
    SET v_error = @@error.message;
    IF v_step IS NOT NULL AND NOT (STARTS_WITH(@@error.statement_text, 'RAISE') OR {{ locks.is_lost('v_error') }}) THEN
      SET v_error = CONCAT(
        'The run failed in ', v_step, IFNULL(CONCAT(' for ', `{{ library }}.dates_text`(v_plan.dates)), ''), ': ',
        v_error
      );
    END IF;
    SET v_outcome = {{ outcomes.nothing(outcomes.stopped('v_error', 'v_flow')) }};
  END;

  IF NOT v_is_dry_run THEN
    CALL `{{ library }}.close_run`(v_run, v_flow, v_destination.has_log, v_plan, v_outcome, v_status);
  END IF;
  IF p_returns_row THEN
    SELECT *
    FROM `{{ library }}.run_result`(v_status, v_flow, v_plan, v_outcome, v_observation.sources[OFFSET(0)].modified_at);
  ELSE
    SET p_watch = `{{ library }}.flow_watch`(
      v_flow, v_run.started_at, v_status, v_plan.findings, v_plan.facts.spending,
      v_observation.sources[OFFSET(0)].modified_at, []
    );
  END IF;
END
