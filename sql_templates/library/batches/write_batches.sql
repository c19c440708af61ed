/*
Internal: writes the planned batches in order, and works around the dates that cannot be built.

An error comes back in the outcome, because a procedure that raises cannot also tell what it finished. A swap needs
every date, so the building of a successor ends at the first that is set aside. With `previous_days`, the run ends at
the first date that fails. It also ends after a batch that has read many times what was planned.
*/
{% import 'library/types.sql' as types %}
{% import 'library/report/outcomes.sql' as outcomes %}
{% import 'library/batches/overruns.sql' as overruns %}
{% import 'library/state/table.sql' as state %}
{% macro dates_to_come(condition, first) -%}
ARRAY(
  SELECT one_date
  FROM UNNEST(v_queue) AS b WITH OFFSET AS position, UNNEST(b.dates) AS one_date
  WHERE position >= {{ first }} AND {{ condition }}
  ORDER BY one_date
)
{%- endmacro %}
CREATE OR REPLACE PROCEDURE `{{ library }}.write_batches`(
  p_flow {{ types.flow }}, p_lock {{ types.lock }}, p_table_id STRING, p_layout {{ types.layout }},
  p_observation {{ types.observation }}, p_batches {{ types.batches }}, p_guarded STRING,
  OUT p_outcome {{ types.outcome }}
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_is_in_place BOOL DEFAULT p_table_id = p_flow.destination_id;
  DECLARE v_queue {{ types.batches }} DEFAULT p_batches;
  DECLARE v_done, v_rows INT64 DEFAULT 0;
  DECLARE v_batch {{ types.batch }};
  DECLARE v_tried, v_built, v_drained ARRAY<DATE> DEFAULT [];
  DECLARE v_result {{ types.outcome }};
  DECLARE v_next {{ types.next_step }};
  DECLARE v_findings {{ types.findings }} DEFAULT [];
  DECLARE v_reading {{ overruns.reading }};
  DECLARE v_overrun {{ overruns.columns.overrun }};

  BEGIN
    WHILE v_done < ARRAY_LENGTH(v_queue) AND v_overrun.times IS NULL DO
      SET v_batch = v_queue[OFFSET(v_done)];
      SET v_done = v_done + 1;
      -- Probes take the newest date, the oldest, and then any, so that runs do not all try the same.
      SET v_tried = CASE
        WHEN v_batch.probes_left IS NULL THEN v_batch.dates
        WHEN v_batch.probes_left = 5 THEN [v_batch.dates[ORDINAL(ARRAY_LENGTH(v_batch.dates))]]
        WHEN v_batch.probes_left = 4 THEN [v_batch.dates[ORDINAL(1)]]
        ELSE [v_batch.dates[OFFSET(ABS(MOD(FARM_FINGERPRINT(p_lock.run_id), ARRAY_LENGTH(v_batch.dates))))]]
      END;

      IF v_batch.is_update THEN
        CALL `{{ library }}.settle_batch`(p_flow, p_lock, p_layout, v_tried, v_result);
        SET v_reading = NULL;
      ELSE
        CALL `{{ library }}.replace_batch`(
          p_flow, p_lock, p_table_id, p_layout, p_observation, v_batch, v_tried, p_guarded, v_result, v_reading
        );
      END IF;
      SET v_built = ARRAY_CONCAT(v_built, v_result.dates);
      SET v_rows = v_rows + v_result.rows_written;
      IF
        {{ overruns.times('v_reading') | indent(8) }} > p_flow.options.max_overrun
      THEN
        CALL `{{ library }}.find_overrun`(p_flow, p_observation.built_with, v_tried, v_reading, v_overrun);
        IF v_overrun.times IS NOT NULL THEN
          CALL `{{ library }}.record_overrun`(p_lock, v_overrun);
        END IF;
      END IF;
      IF ARRAY_LENGTH(v_result.dates) = ARRAY_LENGTH(v_batch.dates) AND ARRAY_LENGTH(v_result.findings) = 0 THEN
        CONTINUE;
      END IF;

      SET v_next = `{{ library }}.next_step`(v_batch, v_tried, v_result);
      SET v_findings = `{{ library }}.fewer_findings`(ARRAY_CONCAT(v_findings, v_next.findings));
      SET v_drained = v_next.drained_dates;
      -- What the later dates lose with the lookup would hide in the totals that they carry on.
      IF ARRAY_LENGTH(v_drained) > 0 AND p_flow.options.previous_days > 0 THEN
        SET v_drained = {{ dates_to_come('b.lookup_risk IS NOT NULL', 'v_done - 1') | indent(8) }};
        SET v_findings = ARRAY_CONCAT(
          ARRAY(SELECT f FROM UNNEST(v_findings) AS f WHERE f.code != 'lookup_shrank'),
          [`{{ library }}.date_finding`('lookup_shrank', v_drained, NULL)]
        );
      END IF;
      IF ARRAY_LENGTH(v_next.halved_dates) + ARRAY_LENGTH(v_drained) > 0 THEN
        CALL `{{ library }}.note_dates`(
          p_flow, p_lock, p_observation, NULL,
          {{ state.marks(halved='v_next.halved_dates', drained='v_drained') }}
        );
      ELSEIF v_next.has_failed_dates AND v_is_in_place THEN
        CALL `{{ library }}.record_failures`(p_flow, p_lock, p_observation, v_next.findings);
      END IF;
      IF v_next.has_failed_dates AND p_flow.options.previous_days > 0 THEN
        SET v_tried = {{ dates_to_come('TRUE', 'v_done') | indent(8) }};
        IF ARRAY_LENGTH(v_tried) > 0 THEN
          SET v_findings = ARRAY_CONCAT(v_findings, [`{{ library }}.date_finding`('awaits_previous', v_tried, NULL)]);
        END IF;
        LEAVE;
      END IF;
      IF v_next.must_stop OR (ARRAY_LENGTH(v_next.findings) > 0 AND NOT v_is_in_place) THEN
        LEAVE;
      END IF;
      SET v_queue = ARRAY_CONCAT(
        v_next.batches,
        ARRAY(
          SELECT b
          FROM UNNEST(v_queue) AS b WITH OFFSET AS position
          WHERE position >= v_done AND b.dates[OFFSET(0)] NOT IN UNNEST(v_drained)
          ORDER BY position
        )
      );
      SET v_done = 0;
    END WHILE;
  EXCEPTION WHEN ERROR THEN
    SET v_findings = ARRAY_CONCAT(v_findings, {{ outcomes.stopped('@@error.message', 'p_flow') }});
  END;

  IF v_overrun.times IS NOT NULL THEN
    SET v_findings = ARRAY_CONCAT(v_findings, [{{ overruns.finding('v_overrun.message') | indent(4) }}]);
  END IF;
  SET p_outcome = STRUCT(v_built AS dates, v_rows AS rows_written, v_findings AS findings);
END
