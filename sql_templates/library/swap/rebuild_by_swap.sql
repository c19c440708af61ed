/*
Internal: a `full` run under a new schema or layout. It builds a new table whole, with the dates that it does not build
copied across, swaps it in, and keeps the old one until the assertions pass.

It sets `p_must_plan` if the building has shown that more dates must be held. An overrun in the last batch is
reported, but does not waste the table that it has paid for.
*/
{% import 'library/ids.sql' as ids %}
{% import 'library/types.sql' as types %}
{% import 'library/report/outcomes.sql' as outcomes %}
{% import 'library/state/locks.sql' as locks with context %}
CREATE OR REPLACE PROCEDURE `{{ library }}.rebuild_by_swap`(
  p_flow {{ types.flow }}, p_run_id STRING, p_existing {{ types.layout }}, p_layout {{ types.layout }},
  p_observation {{ types.observation }}, p_plan {{ types.plan }}, OUT p_outcome {{ types.outcome }},
  OUT p_must_plan BOOL
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_new_id STRING DEFAULT {{ ids.own_table('p_flow.destination_id', 'new') }};
  DECLARE v_built_at TIMESTAMP DEFAULT CURRENT_TIMESTAMP();
  DECLARE v_layout {{ types.layout }} DEFAULT p_layout;
  DECLARE v_lease {{ types.lock }};
  DECLARE v_built {{ types.outcome }};
  DECLARE v_findings {{ types.findings }};
  DECLARE v_built_with {{ types.built_with }};
  DECLARE v_is_whole, v_is_swapped, v_lookup_shrank BOOL;
  DECLARE v_before, v_after {{ types.destination }};

  CALL `{{ library }}.begin_swap`(p_flow.destination_id, p_run_id, TRUE, v_lease);
  BEGIN
    CALL `{{ library }}.find_destination`(p_flow.destination_id, v_before);
    CALL `{{ library }}.create_successor`(
      p_flow.destination_id, v_lease, TRUE, p_existing, v_layout, p_flow.table_options, p_plan.dates, NULL,
      '*' IN UNNEST(p_flow.options.allow_history_loss)
    );
    CALL `{{ library }}.write_batches`(
      p_flow, v_lease, v_new_id, v_layout, p_observation, p_plan.batches, p_plan.guarded, v_built
    );
    SET v_is_whole = ARRAY_LENGTH(v_built.dates) = ARRAY_LENGTH(p_plan.dates)
      AND IFNULL(v_built.findings[SAFE_OFFSET(0)].code = 'overrun', TRUE);
  {% call locks.locked('v_lease') %}
    IF v_is_whole THEN
      EXECUTE IMMEDIATE CONCAT(
        'CREATE OR REPLACE TEMP TABLE bqtools_counted AS ', `{{ library }}.count_sql`(v_new_id, v_layout, p_plan.dates)
      )
      USING p_plan.dates AS dates;
    END IF;
  {% endcall %}
    CALL `{{ library }}.confirm_lookups`(p_flow, p_observation.built_with, v_built_with, v_lookup_shrank);
    -- The lease does not keep out a DELETE by hand, and the copy would bring its rows back.
    CALL `{{ library }}.find_destination`(p_flow.destination_id, v_after);
    IF ARRAY_LENGTH(p_plan.history) > 0 AND v_after.row_count != v_before.row_count THEN
      SET v_built = {{ outcomes.nothing(outcomes.written_during_swap) }};
    ELSEIF v_is_whole THEN
      EXECUTE IMMEDIATE CONCAT(
        FORMAT(
          "CREATE TABLE `%s` DEFAULT COLLATE '' AS WITH counted AS (SELECT * FROM _SESSION.bqtools_counted)",
          {{ ids.own_table('p_flow.destination_id', 'staged') }}
        ),
        r""" SELECT *, @flow.options.assertions AS assertions, @date_column AS date_column FROM (
{% include 'library/state/steps/records.sql' %}

)"""
      )
      USING
        p_flow AS flow, p_observation AS observation, p_plan.dates AS dates, v_built_at AS built_at,
        v_layout.date_column AS date_column, v_built_with AS built_with;
    END IF;
    EXECUTE IMMEDIATE 'DROP TABLE IF EXISTS _SESSION.bqtools_counted';
    CALL `{{ library }}.finish_swap`(p_flow.destination_id, v_lease, v_findings, v_is_swapped);
    CALL `{{ library }}.release_lease`(v_lease);
  EXCEPTION WHEN ERROR THEN
    CALL `{{ library }}.release_lease`(v_lease);
    RAISE;
  END;

  -- To plan again would not help if it is a lookup that has shrunk: their versions are read once a run.
  SET p_must_plan = NOT v_lookup_shrank
    AND IFNULL(v_built.findings[SAFE_OFFSET(0)].code IN ('in_doubt', 'lookup_shrank', 'source_shrank'), FALSE);
  IF v_is_swapped THEN
    SET p_outcome = STRUCT(v_built.dates, v_built.rows_written, ARRAY_CONCAT(v_findings, v_built.findings) AS findings);
  ELSE
    SET v_findings = ARRAY_CONCAT(
      {{ outcomes.error('swap_undone', "'The new table could not be swapped in, so the old one stays.'") }},
      v_built.findings,
      v_findings
    );
    SET p_outcome = {{ outcomes.nothing('v_findings') }};
  END IF;
END
