/*
Internal: runs one flow of `run_flows` and its exports, and adds their errors to `p_failures`. A flow that fails has
still committed its good dates, so those are exported all the same.
*/
{% import 'library/chain/types.sql' as chain %}
{% set add_failure = "SET p_failures = CONCAT(p_failures, '\\n', p_call.name, ': ', @@error.message)" %}
CREATE OR REPLACE PROCEDURE `{{ library }}.run_listed_flow`(
  p_call {{ chain.call }}, p_look {{ chain.look }}, p_watches_id STRING, INOUT p_failures STRING
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_length_before INT64 DEFAULT LENGTH(p_failures);
  DECLARE v_watch {{ chain.watch }};
  DECLARE v_done INT64 DEFAULT 0;

  BEGIN
    IF p_call.kind = 'incremental' THEN
      CALL `{{ library }}.run_dated`(
        p_call.source_id, p_call.transform_id, p_call.destination_id, p_call.execution, p_call.table_options, FALSE,
        v_watch
      );
    ELSE
      CALL `{{ library }}.run_whole`(
        p_call.kind = 'view', p_call.transform_id, p_call.destination_id, p_call.execution, p_call.table_options, FALSE,
        v_watch
      );
    END IF;
  EXCEPTION WHEN ERROR THEN
    {{ add_failure }};
  END;

  WHILE v_done < ARRAY_LENGTH(p_call.exports) DO
    BEGIN
      CALL `{{ library }}.export_changed_dates`(
        p_call.destination_id, p_call.exports[OFFSET(v_done)].url, p_call.exports[OFFSET(v_done)].file_format
      );
    EXCEPTION WHEN ERROR THEN
      {{ add_failure }};
    END;
    SET v_done = v_done + 1;
  END WHILE;

  IF LENGTH(p_failures) = v_length_before AND v_watch.watched IS NOT NULL THEN
    BEGIN
      CALL `{{ library }}.note_watch`(p_watches_id, p_call.destination_id, p_look, v_watch);
    EXCEPTION WHEN ERROR THEN
      {{ add_failure }};
    END;
  END IF;
END
