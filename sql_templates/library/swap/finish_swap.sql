/*
Internal: takes a swap from wherever it stands to its end. The caller holds the lease.

`bqtools_staged_<name>` holds the next state and the assertions to run, and exists only once the new table is whole.
With it the swap goes forward; without it, back. An assertion that fails or raises removes it.
*/
{% import 'library/ids.sql' as ids %}
{% import 'library/types.sql' as types %}
{% from 'library/state/locked.sql' import locked with context %}
CREATE OR REPLACE PROCEDURE `{{ library }}.finish_swap`(
  p_destination_id STRING, p_lease {{ types.lock }}, OUT p_findings {{ types.findings }}
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_new_id STRING DEFAULT {{ ids.own_table('p_destination_id', 'new') }};
  DECLARE v_old_id STRING DEFAULT {{ ids.own_table('p_destination_id', 'old') }};
  DECLARE v_staged_id STRING DEFAULT {{ ids.own_table('p_destination_id', 'staged') }};
  DECLARE v_list_tables STRING DEFAULT CONCAT(
    'SELECT ', `{{ library }}.tables_sql`(`{{ library }}.destination_table_ids`(p_destination_id))
  );
  DECLARE v_tables {{ types.tables }};
  DECLARE v_assertions {{ types.assertions }};
  DECLARE v_date_column STRING;
  DECLARE v_first, v_last DATE;

  SET p_findings = [];
  EXECUTE IMMEDIATE v_list_tables INTO v_tables;
  IF `{{ library }}.has_table`(v_tables, v_staged_id) THEN
    IF `{{ library }}.has_table`(v_tables, v_new_id) THEN
      IF `{{ library }}.has_table`(v_tables, p_destination_id) THEN
        CALL `{{ library }}.rename_table`(p_destination_id, v_old_id);
      END IF;
      CALL `{{ library }}.rename_table`(v_new_id, p_destination_id);
    END IF;

    -- Once the staged records are in the state, the assertions have passed and there is no way back.
    EXECUTE IMMEDIATE FORMAT(
      '''SELECT ANY_VALUE(assertions), MAX(date_column), MIN(partition_date), MAX(partition_date) FROM `%s`
      WHERE recorded_at NOT IN (SELECT recorded_at FROM `%s` WHERE recorded_at IS NOT NULL)''',
      v_staged_id, p_lease.state_id
    ) INTO v_assertions, v_date_column, v_first, v_last;
    BEGIN
      CALL `{{ library }}.run_assertions`(v_assertions, v_date_column, v_first, v_last, p_findings);
    EXCEPTION WHEN ERROR THEN
      SET p_findings = [STRUCT(CAST(NULL AS DATE) AS partition_date, TRUE AS is_fatal, @@error.message AS message)];
    END;

    IF EXISTS (SELECT 1 FROM UNNEST(p_findings) AS f WHERE f.is_fatal) THEN
      CALL `{{ library }}.hold_lease`(p_lease);
    ELSE
      {% call locked('p_lease', 60) %}
        EXECUTE IMMEDIATE FORMAT('DELETE FROM `%s` WHERE partition_date IS NOT NULL', p_lease.state_id);
        EXECUTE IMMEDIATE FORMAT(
          '''INSERT INTO `%s` (partition_date, inputs, row_count, built_at, recorded_at, revision, is_stale)
          SELECT partition_date, inputs, row_count, built_at, recorded_at, revision, is_stale
          FROM `%s` WHERE partition_date IS NOT NULL''',
          p_lease.state_id, v_staged_id
        );
        EXECUTE IMMEDIATE FORMAT(
          'UPDATE `%s` SET lower_bound = (SELECT MAX(lower_bound) FROM `%s`) WHERE partition_date IS NULL',
          p_lease.state_id, v_staged_id
        );
      {% endcall %}
      EXECUTE IMMEDIATE FORMAT('DROP TABLE IF EXISTS `%s`', v_old_id);
    END IF;
    EXECUTE IMMEDIATE FORMAT('DROP TABLE `%s`', v_staged_id);
    EXECUTE IMMEDIATE v_list_tables INTO v_tables;
  END IF;

  IF `{{ library }}.has_table`(v_tables, v_old_id) THEN
    IF `{{ library }}.has_table`(v_tables, p_destination_id) THEN
      CALL `{{ library }}.rename_table`(p_destination_id, v_new_id);
    END IF;
    CALL `{{ library }}.rename_table`(v_old_id, p_destination_id);
  END IF;
  EXECUTE IMMEDIATE FORMAT('DROP TABLE IF EXISTS `%s`', v_new_id);
END
