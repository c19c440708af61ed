/*
Internal: deletes a range of dates, inserts a table function's rows for it, or both, in one transaction.

If a flow maintains the table, this takes its lock and marks the dates stale, so that its next run builds them again. A
replacement always takes the lock: two that find nothing to delete would otherwise both insert. It refuses held dates
that have rows, and takes the others off the record.
*/
{% import 'library/types.sql' as types %}
{% import 'library/state/locks.sql' as locks with context %}
CREATE OR REPLACE PROCEDURE `{{ library }}.edit_dates`(
  p_table_id STRING, p_date_column STRING, p_function_id STRING, p_start DATE, p_end DATE
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_deletes BOOL DEFAULT p_date_column IS NOT NULL;
  DECLARE v_inserts BOOL DEFAULT p_function_id IS NOT NULL;
  DECLARE v_lock {{ types.lock }} DEFAULT {{ locks.lock('p_table_id', 'GENERATE_UUID()', waits='TRUE') }};
  DECLARE v_table {{ types.destination }};
  DECLARE v_existing, v_layout {{ types.layout }};
  DECLARE v_needs_swap BOOL;
  DECLARE v_held ARRAY<DATE>;
  DECLARE v_delete, v_insert, v_error STRING;

  CALL `{{ library }}.check_date_range`(p_start, p_end);
  CALL `{{ library }}.open_table`(p_table_id, v_table);
  IF v_table.created_at IS NULL THEN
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
  IF v_deletes AND v_inserts THEN
    CALL `{{ library }}.protect_held_dates`(p_table_id, v_table, p_start, p_end, v_held);
  END IF;

  SET v_delete = FORMAT(
    'DELETE FROM `%s` AS bqtools_row WHERE %s',
    p_table_id, `{{ library }}.date_filter_sql`(v_existing.date_column, v_existing.date_type, p_start, p_end)
  );
  IF v_inserts THEN
    CALL `{{ library }}.prepare_destination`(
      p_function_id, p_table_id, TRUE, FALSE, 'extend', NULL, [], v_existing, v_layout, v_needs_swap
    );
    SET v_insert = `{{ library }}.insert_sql`(
      p_table_id, v_layout, p_function_id, [STRUCT(p_start AS start_date, p_end AS end_date)], NULL, FALSE
    );
  END IF;
  IF NOT v_table.has_state AND NOT (v_deletes AND v_inserts) THEN
    EXECUTE IMMEDIATE IFNULL(v_insert, v_delete);
    RETURN;
  END IF;

  CALL `{{ library }}.open_state`(p_table_id, v_table.has_state);
  {% call locks.locked('v_lock') %}
    IF v_deletes THEN
      EXECUTE IMMEDIATE v_delete;
    END IF;
    IF v_inserts THEN
      BEGIN
        EXECUTE IMMEDIATE v_insert;
      EXCEPTION WHEN ERROR THEN
        SET v_error = @@error.message;
        {{ locks.roll_back() | indent(8) }}
        LEAVE;
      END;
    END IF;
    IF v_deletes AND v_inserts AND v_table.has_state THEN
      EXECUTE IMMEDIATE FORMAT(
        '''DELETE FROM `%s`
        WHERE partition_date BETWEEN @start_date AND @end_date
          AND EXISTS (SELECT 1 FROM UNNEST(built_from) AS input WHERE input.loss IS NOT NULL)''',
        v_lock.state_id
      )
      USING p_start AS start_date, p_end AS end_date;
    END IF;
    EXECUTE IMMEDIATE FORMAT(
      '''UPDATE `%s` SET is_stale = TRUE, stale_reason = NULL, recorded_at = CURRENT_TIMESTAMP()
      WHERE partition_date BETWEEN @start_date AND @end_date''',
      v_lock.state_id
    )
    USING p_start AS start_date, p_end AS end_date;
  {% endcall %}
  IF v_error IS NOT NULL THEN
    RAISE USING MESSAGE = v_error;
  END IF;
END
