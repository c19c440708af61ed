/*
Internal: replaces some dates of a batch in one transaction, or changes nothing and says what stands in the way. DELETE
and INSERT rather than MERGE, which bills the old partitions and does not conflict with a rival when it only inserts.

If `p_table_id` is the successor of a swap, there is nothing to delete, and the assertions and records come later.
`p_reading` is given only if the INSERT read enough to be an overrun, and rides on the statement that counts the rows.
*/
{% import 'library/types.sql' as types %}
{% import 'library/report/outcomes.sql' as outcomes %}
{% import 'library/batches/overruns.sql' as overruns %}
{% import 'library/state/table.sql' as state %}
{% import 'library/state/locks.sql' as locks with context %}
CREATE OR REPLACE PROCEDURE `{{ library }}.replace_batch`(
  p_flow {{ types.flow }}, p_lock {{ types.lock }}, p_table_id STRING, p_layout {{ types.layout }},
  p_observation {{ types.observation }}, p_batch {{ types.batch }}, p_dates ARRAY<DATE>, p_guarded STRING,
  OUT p_outcome {{ types.outcome }}, OUT p_reading {{ overruns.reading }}
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_is_in_place BOOL DEFAULT p_table_id = p_flow.destination_id;
  DECLARE v_sql {{ types.batch_sql }} DEFAULT `{{ library }}.batch_sql`(
    p_table_id, p_layout, p_flow.transform_id, p_dates, p_flow.options.lookback_days + p_flow.options.lookahead_days,
    p_flow.options.on_rows_outside_range = 'drop'
  );
  DECLARE v_step STRING DEFAULT 'taking the lock';
  DECLARE v_findings {{ types.findings }} DEFAULT [];
  DECLARE v_counts {{ types.row_counts }};
  DECLARE v_rows, v_bytes_before, v_read_bytes INT64;
  DECLARE v_built_at TIMESTAMP;
  DECLARE v_is_sound, v_lookup_shrank BOOL;
  DECLARE v_values_sql STRING;
  DECLARE v_shrunken ARRAY<DATE>;
  DECLARE v_built_with {{ types.built_with }};

  SET p_reading = NULL;
  BEGIN
  {% call locks.locked('p_lock') %}
    SET v_built_at = CURRENT_TIMESTAMP();
    IF p_batch.lookup_risk IS NOT NULL THEN
      SET v_step = 'counting the old values';
      CALL `{{ library }}.count_old_values`(p_flow, p_table_id, p_layout, p_dates, p_batch.lookup_risk, v_values_sql);
    END IF;
    IF v_is_in_place THEN
      SET v_step = 'the DELETE';
      EXECUTE IMMEDIATE FORMAT('DELETE FROM `%s` AS bqtools_row WHERE %s', p_table_id, v_sql.condition);
    END IF;

    SET v_bytes_before = @@script.bytes_processed;
    BEGIN
      EXECUTE IMMEDIATE v_sql.insert_sql;
    EXCEPTION WHEN ERROR THEN
      {{ locks.roll_back() | indent(6) }}
      SET v_findings = [`{{ library }}.error_finding`(@@error.message, 'the INSERT', p_dates)];
      SET p_outcome = {{ outcomes.nothing(findings='v_findings') }};
      RETURN;
    END;
    SET v_read_bytes = @@script.bytes_processed - v_bytes_before;

    SET v_step = 'counting the rows';
    EXECUTE IMMEDIATE FORMAT(
      'SELECT ARRAY_AGG(STRUCT(partition_date, row_count)), SUM(row_count), %s FROM (%s)',
      IF(
        v_read_bytes > p_flow.options.max_overrun * {{ overruns.least_bytes }},
        '(SELECT reading FROM `{{ library }}.measure_reading`(@flow, @observation, @ranges, @read_bytes))',
        'CAST(NULL AS {{ overruns.reading }})'
      ),
      v_sql.count_sql
    )
    INTO v_counts, v_rows, p_reading
    USING
      p_dates AS dates, p_flow AS flow, p_observation AS observation, v_sql.ranges AS ranges,
      v_read_bytes AS read_bytes;

    SET v_step = 'checking for lost history';
    CALL `{{ library }}.confirm_lookups`(p_flow, p_observation.built_with, v_built_with, v_lookup_shrank);
    IF p_batch.replaces_rows THEN
      SET v_shrunken = p_dates;
      IF NOT v_lookup_shrank THEN
        CALL `{{ library }}.find_shrunken_dates`(p_flow, p_observation, p_dates, v_shrunken);
      END IF;
      IF ARRAY_LENGTH(v_shrunken) > 0 THEN
        SET v_findings = [`{{ library }}.date_finding`('source_shrank', v_shrunken, NULL)];
      ELSEIF p_guarded != '' THEN
        CALL `{{ library }}.guard_history`(p_lock.state_id, v_counts, p_guarded, v_findings);
      END IF;
    END IF;
    IF v_values_sql IS NOT NULL AND ARRAY_LENGTH(v_findings) = 0 THEN
      CALL `{{ library }}.guard_values`(v_values_sql, p_layout.columns, p_batch.lookup_risk, v_findings);
    END IF;
    SET v_is_sound = ARRAY_LENGTH(v_findings) = 0;
    IF v_is_sound AND v_is_in_place THEN
      CALL `{{ library }}.run_assertions`(
        p_flow.options.assertions, p_layout.date_column, p_dates, v_sql.ranges, v_findings, v_is_sound
      );
    END IF;
    IF NOT v_is_sound THEN
      {{ locks.roll_back() | indent(6) }}
      SET p_outcome = {{ outcomes.nothing(findings='v_findings') }};
      RETURN;
    END IF;

    IF v_is_in_place THEN
      SET v_step = 'recording the dates';
      EXECUTE IMMEDIATE CONCAT(
        FORMAT('MERGE `%s` AS kept', p_lock.state_id),
        r""" USING (WITH counted AS (SELECT c.* FROM UNNEST(@counts) AS c)
{% include 'library/state/steps/records.sql' %}

) AS record {{ state.merge_clauses() }}"""
      )
      USING
        v_counts AS counts, v_built_at AS built_at, p_flow AS flow, p_observation AS observation, p_dates AS dates,
        v_built_with AS built_with;
    END IF;
    SET v_step = 'the COMMIT';
  {% endcall %}
  EXCEPTION WHEN ERROR THEN
    IF {{ locks.is_lost('@@error.message') }} THEN
      RAISE;
    END IF;
    RAISE USING MESSAGE = FORMAT(
      'Building %s failed in %s: %s', `{{ library }}.dates_text`(p_dates), v_step, @@error.message
    );
  END;

  SET p_outcome = STRUCT(p_dates AS dates, v_rows AS rows_written, v_findings AS findings);
END
