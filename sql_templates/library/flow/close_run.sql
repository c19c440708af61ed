/*
Internal: gives a run its status, logs it, and raises if anything went wrong.
*/
{% import 'library/types.sql' as types %}
CREATE OR REPLACE PROCEDURE `{{ library }}.close_run`(
  p_run {{ types.run }}, p_flow {{ types.flow }}, p_tables {{ types.tables }}, p_plan {{ types.plan }},
  p_outcome {{ types.outcome }},
  OUT p_status STRING, OUT p_reasons {{ types.reasons }}
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_error STRING DEFAULT NULLIF(
    ARRAY_TO_STRING(ARRAY_CONCAT([p_outcome.error], p_outcome.failures, IFNULL(p_plan.problems, [])), '\n'), ''
  );

  SET p_reasons = ARRAY(
    SELECT r
    FROM UNNEST(p_plan.reasons) AS r
    WHERE r.date IN (SELECT built FROM UNNEST(p_outcome.dates) AS built)
    ORDER BY r.date
  );
  SET p_status = CASE
    WHEN p_flow.options.execution_mode = 'incremental' AND `{{ library }}.is_lock_error`(p_outcome.error) THEN 'skipped'
    WHEN v_error IS NOT NULL THEN 'failed'
    WHEN ARRAY_LENGTH(p_reasons) > 0 THEN 'ok'
    ELSE 'idle'
  END;

  BEGIN
    CALL `{{ library }}.log_run`(
      p_run, p_flow, p_tables, p_status, p_reasons, ARRAY_LENGTH(p_plan.held_dates), p_outcome,
      IF(p_status = 'failed', v_error, NULL)
    );
  EXCEPTION WHEN ERROR THEN
    -- A log that cannot be written must not hide why the run failed.
    IF p_status != 'failed' THEN
      RAISE USING MESSAGE = CONCAT('The work is done, but the run could not be logged: ', @@error.message);
    END IF;
  END;
  IF p_status = 'failed' THEN
    RAISE USING MESSAGE = v_error;
  END IF;
END
