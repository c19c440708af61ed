/*
Internal: gives a run its status, logs it, and raises if anything went wrong.
*/
{% import 'library/types.sql' as types %}
{% import 'library/report/messages.sql' as messages %}
{% import 'library/report/outcomes.sql' as outcomes %}
CREATE OR REPLACE PROCEDURE `{{ library }}.close_run`(
  p_run {{ types.run }}, p_flow {{ types.flow }}, p_has_log BOOL, p_plan {{ types.plan }},
  p_outcome {{ types.outcome }}, OUT p_status STRING
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_findings {{ types.findings }};
  DECLARE v_errors ARRAY<STRING>;
  DECLARE v_was_skipped BOOL;

  SET (v_findings, v_errors, v_was_skipped) = (
    SELECT AS STRUCT
      found,
      {{ messages.of('found', ['error'], true) | indent(6) }} AS errors,
      EXISTS(SELECT 1 FROM UNNEST(found) AS f WHERE f.code = 'locked' AND f.level = 'note') AS was_skipped
    FROM (SELECT `{{ library }}.run_findings`(p_flow, p_plan, p_outcome) AS found)
  );
  SET p_status = CASE
    WHEN v_was_skipped THEN 'skipped'
    WHEN ARRAY_LENGTH(v_errors) > 0 THEN 'failed'
    WHEN ARRAY_LENGTH(p_outcome.dates) > 0 OR {{ outcomes.is_whole_work('p_plan') }} THEN 'ok'
    ELSE 'idle'
  END;

  BEGIN
    CALL `{{ library }}.log_run`(p_run, p_flow, p_has_log, p_status, p_plan, p_outcome, v_findings);
  EXCEPTION WHEN ERROR THEN
    -- A log that cannot be written must not hide why the run failed.
    IF p_status != 'failed' THEN
      RAISE USING MESSAGE = CONCAT('The work is done, but the run could not be logged: ', @@error.message);
    END IF;
  END;
  IF p_status = 'failed' THEN
    RAISE USING MESSAGE = ARRAY_TO_STRING(v_errors, '\n');
  END IF;
END
