/*
Internal: replaces one range of dates in one transaction, or changes nothing if an assertion fails. DELETE and INSERT
rather than MERGE, which bills the old partitions and does not conflict with a rival when it only inserts.
*/
{% import 'library/types.sql' as types %}
{% from 'library/state/locked.sql' import locked with context %}
CREATE OR REPLACE PROCEDURE `{{ library }}.replace_batch`(
  p_flow {{ types.flow }}, p_lock {{ types.lock }}, p_layout {{ types.layout }},
  p_source_dates {{ types.source_dates }}, p_start DATE, p_end DATE,
  OUT p_built {{ types.built_dates }}, OUT p_findings {{ types.findings }}
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_built_at TIMESTAMP;

  SET p_built = [];
  SET p_findings = [];
  {% call locked('p_lock') %}
    SET v_built_at = CURRENT_TIMESTAMP();
    CALL `{{ library }}.delete_rows`(p_flow.destination_id, p_layout, p_start, p_end);
    CALL `{{ library }}.insert_rows`(
      p_flow.destination_id, p_layout, p_flow.transform_id, p_start, p_end,
      p_flow.options.on_rows_outside_range = 'drop'
    );
    IF ARRAY_LENGTH(p_flow.options.assertions) > 0 THEN
      CALL `{{ library }}.run_assertions`(p_flow.options.assertions, p_layout.date_column, p_start, p_end, p_findings);
      IF EXISTS (SELECT 1 FROM UNNEST(p_findings) AS f WHERE f.is_fatal) THEN
        ROLLBACK TRANSACTION;
        RETURN;
      END IF;
    END IF;
    CALL `{{ library }}.count_rows`(p_flow.destination_id, p_layout, p_start, p_end, v_built_at, p_built);
    CALL `{{ library }}.record_dates`(p_lock.state_id, p_built, p_source_dates, p_flow.options, p_flow.revision);
  {% endcall %}
END
