/*
Internal: deletes a range of dates, inserts a table function's rows for it, or both, in one transaction.

If a flow maintains the table, this takes its lock and marks the dates stale, so that its next run builds them again. A
replacement always takes the lock: two that find nothing to delete would otherwise both insert.
*/
{% import 'library/types.sql' as types %}
{% from 'library/state/locked.sql' import locked with context %}
CREATE OR REPLACE PROCEDURE `{{ library }}.edit_dates`(
  p_table_id STRING, p_date_column STRING, p_function_id STRING, p_start DATE, p_end DATE
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_lock {{ types.lock }} DEFAULT `{{ library }}.plain_lock`(p_table_id, GENERATE_UUID(), TRUE);
  DECLARE v_tables {{ types.tables }};
  DECLARE v_existing, v_layout {{ types.layout }};
  DECLARE v_columns {{ types.columns }};

  CALL `{{ library }}.check_date_range`(p_start, p_end);
  CALL `{{ library }}.open_table`(p_table_id, v_tables);
  IF NOT `{{ library }}.has_table`(v_tables, p_table_id) THEN
    RAISE USING MESSAGE = FORMAT(
      '%s does not exist. Check the id, or create it with create_table_from_date_bounded_table_function.', p_table_id
    );
  END IF;

  CALL `{{ library }}.describe_table`(p_table_id, v_existing);
  IF v_existing.date_column IS NULL OR LOWER(p_date_column) != LOWER(v_existing.date_column) THEN
    RAISE USING MESSAGE = IFNULL(
      FORMAT('date_column_name is %T, but %s is partitioned on %s.', p_date_column, p_table_id, v_existing.date_column),
      FORMAT('%s is not partitioned by day on a DATE, DATETIME or TIMESTAMP column. Check the id.', p_table_id)
    );
  END IF;
  SET v_layout = v_existing;
  IF p_function_id IS NOT NULL THEN
    CALL `{{ library }}.describe_transform`(p_function_id, v_columns);
    CALL `{{ library }}.align_columns`(p_table_id, v_existing, v_columns, 'extend', NULL, v_layout);
  END IF;

  IF `{{ library }}.has_table`(v_tables, v_lock.state_id) OR (
    p_date_column IS NOT NULL AND p_function_id IS NOT NULL
  ) THEN
    CALL `{{ library }}.ensure_state`(p_table_id, v_tables, TRUE);
    {% call locked('v_lock') %}
      IF p_date_column IS NOT NULL THEN
        CALL `{{ library }}.delete_rows`(p_table_id, v_layout, p_start, p_end);
      END IF;
      IF p_function_id IS NOT NULL THEN
        CALL `{{ library }}.insert_rows`(p_table_id, v_layout, p_function_id, p_start, p_end, FALSE);
      END IF;
      EXECUTE IMMEDIATE FORMAT(
        '''UPDATE `%s` SET is_stale = TRUE, recorded_at = CURRENT_TIMESTAMP()
        WHERE partition_date BETWEEN @start_date AND @end_date''',
        v_lock.state_id
      )
      USING p_start AS start_date, p_end AS end_date;
    {% endcall %}
  ELSEIF p_function_id IS NULL THEN
    CALL `{{ library }}.delete_rows`(p_table_id, v_layout, p_start, p_end);
  ELSE
    CALL `{{ library }}.insert_rows`(p_table_id, v_layout, p_function_id, p_start, p_end, FALSE);
  END IF;
END
