/*
Compares a table with its transform on the newest dates and a sample of older ones, and says of each date that differs
whether the table is stale or the transform depends on its range. It writes to no table.

- `source_table_id`, `transform_resource_id`, `destination_table_id`: as for `run_flow`.
- `execution_options`: as for an incremental `run_flow`, or NULL. `dry_run` gives the price and reads no rows, and past
  `max_source_gb` it raises before it reads.
- `verify_options`: a JSON object with `days`, `sample`, `margin_days` and `ignore_columns`, or NULL.

Returns one row: `status` (`equal`, `different`, `unchecked` or `planned`), `dates`, `held_dates`, `due_dates`,
`failing_dates`, `left_out`, `margin_days`, `wide_ranges`, `table_bytes`, `least_bytes`, `most_bytes`, and for a dry run
`problem`.
*/
{% import 'library/types.sql' as types %}
{% import 'library/verify/types.sql' as verify_types with context %}
CREATE OR REPLACE PROCEDURE `{{ library }}.verify_flow`(
  source_table_id STRING, transform_resource_id STRING, destination_table_id STRING,
  execution_options JSON, verify_options JSON
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_settings {{ verify_types.settings }} DEFAULT `{{ library }}.verify_settings`(verify_options);
  DECLARE v_execution JSON DEFAULT IF(
    IFNULL(JSON_TYPE(execution_options), 'null') = 'null', JSON '{}', execution_options
  );
  DECLARE v_is_dry_run BOOL DEFAULT IFNULL(TO_JSON_STRING(execution_options.dry_run), 'null') NOT IN ('null', 'false');
  DECLARE v_flow, v_mended {{ types.flow }};
  DECLARE v_destination {{ types.destination }};
  DECLARE v_observation {{ types.observation }};
  DECLARE v_inspection {{ types.inspection }};
  DECLARE v_plan {{ types.plan }};
  DECLARE v_choice {{ verify_types.choice }};
  DECLARE v_verdicts {{ verify_types.verdicts }} DEFAULT [];
  DECLARE v_left_out {{ verify_types.left_out }} DEFAULT [];
  DECLARE v_most_bytes INT64;
  DECLARE v_problem STRING;

  -- The plan of an incremental run tells which dates are due, and that of a dry run reads no large lookup.
  IF JSON_TYPE(v_execution) = 'object' THEN
    SET v_execution = JSON_SET(v_execution, '$.execution_mode', 'incremental');
    IF NOT v_is_dry_run THEN
      SET v_execution = JSON_SET(v_execution, '$.dry_run', TRUE);
    END IF;
  END IF;
  CALL `{{ library }}.open_flow`(
    source_table_id, transform_resource_id, destination_table_id, v_execution, NULL, v_flow, v_destination
  );
  IF v_destination.created_at IS NULL THEN
    RAISE USING MESSAGE = FORMAT('%s does not exist. Run the flow first.', v_flow.destination_id);
  END IF;
  CALL `{{ library }}.observe_sources`(v_flow, v_observation);
  CALL `{{ library }}.survey_flow`(v_flow, v_destination, v_observation, v_inspection, v_plan);
  CALL `{{ library }}.choose_verified_dates`(v_flow, v_observation, v_plan, v_settings, v_choice);

  -- Where dates differ, the daily calls are made once more, and then perhaps the whole comparison.
  SET v_most_bytes = 3 * v_choice.daily_bytes + 2 * (v_choice.wide_bytes + v_choice.table_bytes);
  IF v_most_bytes > v_flow.options.max_source_gb * 1e9 THEN
    SET v_problem = FORMAT(
      'Verifying could read %.3f GB, over max_source_gb (%g). Raise that, or lower days, sample or margin_days.',
      v_most_bytes / 1e9, v_flow.options.max_source_gb
    );
  END IF;
  -- A transform that does not prune would read its whole source for every date.
  SET v_problem = IFNULL((SELECT MAX(f.message) FROM UNNEST(v_plan.findings) AS f WHERE f.code = 'overrun'), v_problem);
  IF NOT v_is_dry_run THEN
    IF v_problem IS NOT NULL THEN
      RAISE USING MESSAGE = v_problem;
    END IF;
    CALL `{{ library }}.mend_wildcards`(
      v_flow, v_observation.sources,
      ARRAY(
        SELECT edge FROM UNNEST(v_choice.chunks) AS c, UNNEST(c.wide) AS r, UNNEST([r.start_date, r.end_date]) AS edge
        ORDER BY edge
      ),
      v_mended, v_problem
    );
    IF v_problem IS NOT NULL THEN
      RAISE USING MESSAGE = v_problem;
    END IF;
    CALL `{{ library }}.verify_chunks`(v_mended, v_choice.chunks, v_settings.ignore_columns, v_verdicts, v_left_out);
  END IF;

  SELECT
    CASE
      WHEN v_is_dry_run THEN 'planned'
      WHEN
        ARRAY_LENGTH(v_choice.failing_dates) > 0
        OR EXISTS(SELECT 1 FROM UNNEST(v_verdicts) AS v WHERE v.verdict NOT IN ('equal', 'reordered', 'streaming'))
        THEN 'different'
      WHEN ARRAY_LENGTH(v_verdicts) = 0 THEN 'unchecked'
      ELSE 'equal'
    END AS status,
    ARRAY(
      SELECT AS STRUCT d.date, v.verdict, d.reason, v.table_rows, v.transform_rows, v.difference
      FROM (SELECT one.date, one.reason FROM UNNEST(v_choice.chunks) AS c, UNNEST(c.dates) AS one) AS d
      LEFT JOIN (SELECT one.* FROM UNNEST(v_verdicts) AS one) AS v ON d.date = v.date
      ORDER BY d.date
    ) AS dates,
    v_choice.held_dates,
    v_choice.due_dates,
    v_choice.failing_dates,
    v_left_out AS left_out,
    v_choice.margin_days,
    ARRAY(SELECT r FROM UNNEST(v_choice.chunks) AS c, UNNEST(c.wide) AS r ORDER BY r.start_date) AS wide_ranges,
    v_choice.table_bytes,
    v_choice.daily_bytes + v_choice.wide_bytes + v_choice.table_bytes AS least_bytes,
    v_most_bytes AS most_bytes,
    v_problem AS problem;
END
