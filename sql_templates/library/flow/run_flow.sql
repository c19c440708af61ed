/*
Builds or updates a date-partitioned table from a sharded or partitioned source. After an incremental run the table
equals a full rebuild, and only the dates whose inputs changed were read. Safe to run twice, or twice at once.

- `source_table_id`: a partitioned table, or a sharded one if it ends in `_` or `_*`.
- `transform_resource_id`: a table function of `(start_date DATE, end_date DATE)`, both inclusive.
- `destination_table_id`: the table to maintain. It is created if it is missing.
- `execution_options`: a JSON object, or NULL for an incremental run with the transform's own defaults.
- `destination_table_options`: a JSON object, or NULL. It applies whenever the table is built.

Returns one row: `status` (`ok`, `idle`, `skipped` or `planned`), `dates`, `reasons`, `held_dates`, `rows_written`,
`warnings`, `batches`, `source_bytes`, `source_modified_at`, `revision`, and for a dry run `failing_dates` and
`problems`.
*/
{% import 'library/types.sql' as types %}
CREATE OR REPLACE PROCEDURE `{{ library }}.run_flow`(
  source_table_id STRING, transform_resource_id STRING, destination_table_id STRING,
  execution_options JSON, destination_table_options JSON
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_run {{ types.run }} DEFAULT STRUCT(
    GENERATE_UUID(), CURRENT_TIMESTAMP(), IFNULL(@@script.bytes_billed, 0),
    source_table_id, transform_resource_id, destination_table_id
  );
  DECLARE v_is_dry_run BOOL DEFAULT IFNULL(JSON_VALUE(execution_options, '$.dry_run') = 'true', FALSE);
  DECLARE v_flow {{ types.flow }};
  DECLARE v_tables {{ types.tables }};
  DECLARE v_sources {{ types.sources }};
  DECLARE v_source_dates {{ types.source_dates }};
  DECLARE v_survey {{ types.survey }};
  DECLARE v_plan {{ types.plan }};
  DECLARE v_outcome {{ types.outcome }} DEFAULT `{{ library }}.empty_outcome`(NULL);
  DECLARE v_reasons {{ types.reasons }};
  DECLARE v_status STRING DEFAULT 'planned';

  BEGIN
    CALL `{{ library }}.open_flow`(
      source_table_id, transform_resource_id, destination_table_id, execution_options, destination_table_options,
      v_flow, v_tables
    );
    SET v_is_dry_run = v_flow.options.dry_run;
    IF NOT v_is_dry_run AND `{{ library }}.is_swapping`(v_tables, v_flow.destination_id) THEN
      CALL `{{ library }}.resume_swap`(
        v_flow.destination_id, v_run.run_id, v_flow.options.execution_mode != 'incremental', v_tables
      );
    END IF;
    CALL `{{ library }}.read_sources`(v_flow, v_tables, v_sources, v_source_dates);
    CALL `{{ library }}.survey_flow`(v_flow, v_tables, v_sources, v_source_dates, v_survey);
    CALL `{{ library }}.make_plan`(v_survey, v_sources, v_source_dates, v_flow.options, v_plan);
    IF NOT v_is_dry_run THEN
      CALL `{{ library }}.apply_plan`(v_flow, v_run.run_id, v_tables, v_source_dates, v_survey, v_plan, v_outcome);
    END IF;
  EXCEPTION WHEN ERROR THEN
    IF v_is_dry_run THEN
      RAISE;
    END IF;
    SET v_outcome = `{{ library }}.empty_outcome`(@@error.message);
  END;

  IF v_is_dry_run THEN
    SET v_reasons = v_plan.reasons;
  ELSE
    CALL `{{ library }}.close_run`(v_run, v_flow, v_tables, v_plan, v_outcome, v_status, v_reasons);
  END IF;

  SELECT
    v_status AS status,
    ARRAY(SELECT r.date FROM UNNEST(v_reasons) AS r ORDER BY r.date) AS dates,
    v_reasons AS reasons,
    v_plan.held_dates,
    v_outcome.rows_written,
    v_outcome.warnings,
    v_plan.batches,
    v_plan.source_bytes,
    v_sources[SAFE_OFFSET(0)].modified_at AS source_modified_at,
    v_flow.revision,
    v_plan.failing_dates,
    ARRAY_CONCAT(IF(v_plan.refusal IS NULL, [], [v_plan.refusal]), v_plan.problems) AS problems;
END
