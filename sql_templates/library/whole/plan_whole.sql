/*
Internal: decides whether a table is to be refreshed, or a view checked. It compares the inputs that have been touched,
where that is cheaper than a refresh, and writes nothing.
*/
{% import 'library/types.sql' as types %}
{% import 'library/whole/types.sql' as whole %}
{% import 'library/survey/steps.sql' as steps with context %}
CREATE OR REPLACE PROCEDURE `{{ library }}.plan_whole`(
  p_flow {{ types.flow }}, p_destination {{ types.destination }}, p_memory {{ whole.memory }}, p_condition STRING,
  OUT p_plan {{ whole.plan }}, OUT p_report {{ types.plan }}
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_comparisons ARRAY<{{ types.comparison }}> DEFAULT [];
  DECLARE v_pulses_sql STRING DEFAULT p_memory.pulses_sql;
  DECLARE v_has_compared BOOL DEFAULT FALSE;
  DECLARE v_checks STRING;
  DECLARE v_unread_bytes INT64;

  IF p_condition = 'view' OR p_memory.attempt.refusal IS NOT NULL THEN
    EXECUTE IMMEDIATE p_memory.checks_sql INTO v_checks;
  END IF;

  LOOP
    BEGIN
      EXECUTE IMMEDIATE CONCAT(
        'WITH pulses AS (SELECT p.* FROM UNNEST(', IFNULL(v_pulses_sql, '{{ whole.pulses }}[]'), ') AS p),',
        r""" state AS (SELECT @memory.facts.contents, @memory.facts.spending)
{{- steps.common_tables(['dependencies', 'dependency_facts']) }}
{{- steps.common_tables(['touched_inputs', 'whole_facts', 'whole_verdict'], 'whole') }}
{% include 'library/whole/steps/whole_plan.sql' %}"""
      )
      INTO p_plan, p_report
      USING
        p_flow AS flow, p_destination AS destination, p_memory AS memory, p_condition AS table_condition,
        v_checks AS checks, v_unread_bytes AS unread_bytes, STRUCT(v_comparisons AS comparisons) AS observation;
    EXCEPTION WHEN ERROR THEN
      IF v_pulses_sql IS NULL THEN
        RAISE;
      END IF;
      -- An input can no longer be counted, as when it has come to require a partition filter.
      SET v_pulses_sql = NULL;
      CONTINUE;
    END;

    IF NOT v_has_compared AND ARRAY_LENGTH(p_plan.touched) + ARRAY_LENGTH(p_plan.unread) > 0 THEN
      IF ARRAY_LENGTH(p_plan.touched) > 0 THEN
        CALL `{{ library }}.compare_dependencies`(p_flow, p_destination, p_plan.touched, p_memory.facts, v_comparisons);
      END IF;
      SET v_comparisons = ARRAY_CONCAT(v_comparisons, p_plan.unread);
      SET v_has_compared = TRUE;
    ELSEIF p_plan.is_overpriced AND v_unread_bytes IS NULL THEN
      CALL `{{ library }}.count_unread_bytes`(p_flow, v_unread_bytes);
    ELSE
      RETURN;
    END IF;
  END LOOP;
END
