/*
Internal: replaces a table with one of another schema or layout. The new one is built beside it, and the old one is kept
until the assertions pass. The staged notes have no `date_column`, by which `accept_successor` knows them.
*/
{% import 'library/ids.sql' as ids %}
{% import 'library/types.sql' as types %}
{% import 'library/whole/types.sql' as whole %}
{% import 'library/swap/leases.sql' as leases %}
{% import 'library/state/locks.sql' as locks with context %}
CREATE OR REPLACE PROCEDURE `{{ library }}.swap_whole`(
  p_flow {{ types.flow }}, p_lock {{ types.lock }}, p_job {{ whole.job }}, OUT p_result {{ whole.result }}
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_lease {{ types.lock }} DEFAULT {{ leases.renewed('p_flow.destination_id', 'p_lock.run_id') }};
  DECLARE v_layout {{ types.layout }} DEFAULT p_job.shape.layout;
  DECLARE v_table_options JSON DEFAULT `{{ library }}.merge_objects`(
    JSON_OBJECT('partition_expression', p_job.shape.partitioning), p_flow.table_options
  );
  DECLARE v_findings {{ types.findings }};
  DECLARE v_is_swapped BOOL;

  CALL `{{ library }}.hold_lease`(
    {{ leases.first('p_flow.destination_id', 'p_lock.run_id', 'p_lock.waits', 'p_lock.seen_writer') | indent(4) }}
  );
  BEGIN
    CALL `{{ library }}.create_successor`(
      p_flow.destination_id, v_lease, TRUE, p_job.shape.existing, v_layout, v_table_options, [], [], FALSE
    );
  {% call locks.locked('v_lease') %}
    CALL `{{ library }}.fill_table`(p_flow, p_job, {{ ids.own_table('p_flow.destination_id', 'new') }}, p_result);
    IF NOT p_result.is_sound THEN
      {{ locks.roll_back() | indent(6) }}
      LEAVE;
    END IF;
  {% endcall %}
    CALL `{{ library }}.hold_lease`(v_lease);
    IF p_result.is_sound THEN
      SET p_result = {{ whole.value_of(whole.result_fields, 'p_result', is_written='TRUE') | indent(6) }};
      EXECUTE IMMEDIATE FORMAT(
        '''CREATE TABLE `%s` DEFAULT COLLATE '' AS
        SELECT
          CAST(NULL AS DATE) AS partition_date, CAST(NULL AS TIMESTAMP) AS recorded_at,
          CAST(NULL AS STRING) AS date_column, @flow.options.assertions AS assertions, @job.was_dated AS was_dated,
          `{{ library }}.refresh_notes`(@flow, @job, @result, NULL, NULL) AS notes''',
        {{ ids.own_table('p_flow.destination_id', 'staged') }}
      )
      USING p_flow AS flow, p_job AS job, p_result AS result;
    END IF;
    CALL `{{ library }}.finish_swap`(p_flow.destination_id, v_lease, v_findings, v_is_swapped);
    CALL `{{ library }}.release_lease`(v_lease);
  EXCEPTION WHEN ERROR THEN
    CALL `{{ library }}.release_lease`(v_lease);
    RAISE;
  END;
  SET p_result = {{ whole.value_of(
    whole.result_fields, 'p_result', is_sound='v_is_swapped', is_written='v_is_swapped',
    findings='ARRAY_CONCAT(p_result.findings, v_findings)'
  ) | indent(2) }};
END
