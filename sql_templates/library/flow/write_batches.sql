/*
Internal: writes the planned batches, oldest first. When an assertion fails, the dates that it names are recorded and
the rest of the batch is written without them; if it names none, the batch is halved until it does.

An error comes back in the outcome, because a procedure that raises cannot also tell what it finished.
*/
{% import 'library/types.sql' as types %}
CREATE OR REPLACE PROCEDURE `{{ library }}.write_batches`(
  p_flow {{ types.flow }}, p_lock {{ types.lock }}, p_layout {{ types.layout }},
  p_source_dates {{ types.source_dates }}, p_batches {{ types.batches }},
  OUT p_outcome {{ types.outcome }}
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_stack {{ types.batches }} DEFAULT ARRAY_REVERSE(p_batches);
  DECLARE v_start, v_end DATE;
  DECLARE v_is_update BOOL;
  DECLARE v_built {{ types.built_dates }};
  DECLARE v_findings, v_failed {{ types.findings }};
  DECLARE v_dates ARRAY<DATE> DEFAULT [];
  DECLARE v_rows INT64 DEFAULT 0;
  DECLARE v_warnings, v_failures ARRAY<STRING> DEFAULT [];
  DECLARE v_error STRING;

  BEGIN
    WHILE ARRAY_LENGTH(v_stack) > 0 DO
      SET v_start = v_stack[ORDINAL(ARRAY_LENGTH(v_stack))].start_date;
      SET v_end = v_stack[ORDINAL(ARRAY_LENGTH(v_stack))].end_date;
      SET v_is_update = v_stack[ORDINAL(ARRAY_LENGTH(v_stack))].is_update;
      SET v_stack = ARRAY(
        SELECT b FROM UNNEST(v_stack) AS b WHERE b.start_date != v_start ORDER BY b.start_date DESC
      );

      IF v_is_update THEN
        CALL `{{ library }}.settle_batch`(p_flow, p_lock, p_layout, v_start, v_end);
        SET v_dates = ARRAY_CONCAT(v_dates, GENERATE_DATE_ARRAY(v_start, v_end));
        CONTINUE;
      END IF;

      CALL `{{ library }}.replace_batch`(p_flow, p_lock, p_layout, p_source_dates, v_start, v_end, v_built, v_findings);
      IF ARRAY_LENGTH(v_built) > 0 THEN
        SET v_dates = ARRAY_CONCAT(v_dates, GENERATE_DATE_ARRAY(v_start, v_end));
        SET v_rows = v_rows + (SELECT SUM(b.row_count) FROM UNNEST(v_built) AS b);
        IF ARRAY_LENGTH(v_findings) > 0 THEN
          SET v_warnings = `{{ library }}.finding_messages`(v_warnings, v_findings, FALSE);
        END IF;
        CONTINUE;
      END IF;

      SET v_failed = ARRAY(
        SELECT AS STRUCT IFNULL(f.partition_date, v_start) AS partition_date, f.is_fatal, f.message
        FROM UNNEST(v_findings) AS f
        WHERE f.is_fatal AND (f.partition_date IS NOT NULL OR v_start = v_end)
      );
      IF ARRAY_LENGTH(v_failed) > 0 THEN
        SET v_failures = `{{ library }}.finding_messages`(v_failures, v_failed, TRUE);
        CALL `{{ library }}.record_failures`(p_flow, p_lock, p_source_dates, v_failed);
      END IF;
      SET v_stack = ARRAY_CONCAT(
        v_stack,
        ARRAY_REVERSE(
          `{{ library }}.batch_dates`(
            ARRAY(
              SELECT AS STRUCT one_date AS date, 'retry' AS reason
              FROM UNNEST(GENERATE_DATE_ARRAY(v_start, v_end)) AS one_date
              WHERE one_date NOT IN (SELECT f.partition_date FROM UNNEST(v_failed) AS f)
            ),
            DIV(DATE_DIFF(v_end, v_start, DAY) + 2, IF(ARRAY_LENGTH(v_failed) > 0, 1, 2)),
            FALSE
          )
        )
      );
    END WHILE;
  EXCEPTION WHEN ERROR THEN
    SET v_error = @@error.message;
  END;

  SET p_outcome = STRUCT(
    v_dates AS dates, v_rows AS rows_written, v_warnings AS warnings, v_failures AS failures, v_error AS error
  );
END
