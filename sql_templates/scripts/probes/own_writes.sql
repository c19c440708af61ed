{# Raises unless an assertion, called as a batch calls it, finds the row that its transaction has written. #}
{% import 'library/types.sql' as types %}
DECLARE v_findings {{ types.findings }};
DECLARE v_is_sound BOOL;

BEGIN TRANSACTION;
INSERT INTO {{ table | identifier }} (day, a) VALUES ({{ day | literal }}, 1);
CALL `{{ library }}.run_assertions`(
  [STRUCT({{ assertion | literal }} AS function_id, TRUE AS is_fatal)], 'day', [{{ day | literal }}],
  [STRUCT({{ day | literal }} AS start_date, {{ day | literal }} AS end_date)], v_findings, v_is_sound
);
ROLLBACK TRANSACTION;
IF NOT v_is_sound THEN
  RAISE USING MESSAGE = CONCAT('The assertion did not find the new row. ', v_findings[OFFSET(0)].message);
END IF;
