/*
Internal: replaces the rows of a table in one transaction, or changes nothing. If they are the same as before, it rolls
back too, so that nothing downstream becomes due. TRUNCATE is free, but cannot name a partition filter.
*/
{% import 'library/types.sql' as types %}
{% import 'library/whole/types.sql' as whole %}
{% import 'library/state/locks.sql' as locks with context %}
CREATE OR REPLACE PROCEDURE `{{ library }}.replace_rows`(
  p_flow {{ types.flow }}, p_lock {{ types.lock }}, p_job {{ whole.job }}, OUT p_result {{ whole.result }}
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_findings {{ types.findings }};
  DECLARE v_is_sound BOOL;

  {% call locks.locked('p_lock') %}
    EXECUTE IMMEDIATE IF(
      p_job.shape.new_filter = 'TRUE',
      FORMAT('TRUNCATE TABLE `%s`', p_flow.destination_id),
      FORMAT('DELETE FROM `%s` AS bqtools_row WHERE %s', p_flow.destination_id, p_job.shape.new_filter)
    );
    CALL `{{ library }}.fill_table`(p_flow, p_job, p_flow.destination_id, p_result);
    IF p_result.is_sound THEN
      CALL `{{ library }}.run_assertions`(p_flow.options.assertions, NULL, [], [], v_findings, v_is_sound);
      SET p_result = {{ whole.value_of(
        whole.result_fields, 'p_result', is_sound='v_is_sound', findings='v_findings',
        is_written="v_is_sound AND (p_flow.options.execution_mode = 'full' OR NOT "
        ~ whole.is_unchanged('p_job', 'p_result') ~ ')'
      ) | indent(6) }};
    END IF;
    IF p_result.is_written IS NOT TRUE THEN
      {{ locks.roll_back() | indent(6) }}
      RETURN;
    END IF;
    CALL `{{ library }}.write_notes`(
      p_lock, `{{ library }}.refresh_notes`(p_flow, p_job, p_result, NULL, NULL), p_job.was_dated
    );
  {% endcall %}
END
