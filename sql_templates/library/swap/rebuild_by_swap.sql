/*
Internal: a `full` run under a new schema or layout. It builds the new table whole, swaps it in, and keeps the old one
until the assertions pass.
*/
{% import 'library/ids.sql' as ids %}
{% import 'library/types.sql' as types %}
CREATE OR REPLACE PROCEDURE `{{ library }}.rebuild_by_swap`(
  p_flow {{ types.flow }}, p_lock {{ types.lock }}, p_existing {{ types.layout }}, p_layout {{ types.layout }},
  p_source_dates {{ types.source_dates }},
  p_batches {{ types.batches }}, OUT p_outcome {{ types.outcome }}
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_lease {{ types.lock }};
  DECLARE v_layout {{ types.layout }} DEFAULT p_layout;
  DECLARE v_built {{ types.built_dates }};
  DECLARE v_findings {{ types.findings }};

  IF ARRAY_LENGTH(p_batches) = 0 THEN
    RAISE USING MESSAGE = FORMAT(
      'The source has no date to build, so replacing %s would leave it empty. Fill the source first.',
      p_flow.destination_id
    );
  END IF;

  CALL `{{ library }}.begin_swap`(p_flow.destination_id, p_lock, v_lease);
  BEGIN
    CALL `{{ library }}.create_successor`(
      p_flow.destination_id, TRUE, p_existing, v_layout, p_flow.table_options,
      ARRAY(SELECT d FROM UNNEST(p_batches) AS b, UNNEST(GENERATE_DATE_ARRAY(b.start_date, b.end_date)) AS d),
      NULL, p_flow.options.allow_history_loss
    );
    CALL `{{ library }}.build_new_table`(
      p_flow.destination_id, v_lease, v_layout, p_flow.transform_id, p_batches,
      p_flow.options.on_rows_outside_range = 'drop', v_built
    );
    EXECUTE IMMEDIATE FORMAT(
      '''CREATE TABLE `%s` AS
      SELECT *, CAST(NULL AS DATE) AS lower_bound, @assertions AS assertions, @date_column AS date_column
      FROM `{{ library }}.date_records`(@built, @source_dates, @lookback, @lookahead, @revision)''',
      {{ ids.own_table('p_flow.destination_id', 'staged') }}
    )
    USING
      v_built AS built, p_source_dates AS source_dates, p_flow.options.lookback_days AS lookback,
      p_flow.options.lookahead_days AS lookahead, p_flow.revision AS revision,
      p_flow.options.assertions AS assertions, p_layout.date_column AS date_column;
    CALL `{{ library }}.finish_swap`(p_flow.destination_id, v_lease, v_findings);
    CALL `{{ library }}.release_lease`(v_lease);
  EXCEPTION WHEN ERROR THEN
    CALL `{{ library }}.release_lease`(v_lease);
    RAISE;
  END;

  IF EXISTS (SELECT 1 FROM UNNEST(v_findings) AS f WHERE f.is_fatal) THEN
    RAISE USING MESSAGE = ARRAY_TO_STRING(
      `{{ library }}.finding_messages`(
        ['The new table failed its assertions, so the old one stays.'], v_findings, TRUE
      ),
      '\n'
    );
  END IF;
  SET p_outcome = STRUCT(
    ARRAY(SELECT b.partition_date FROM UNNEST(v_built) AS b) AS dates,
    (SELECT SUM(b.row_count) FROM UNNEST(v_built) AS b) AS rows_written,
    `{{ library }}.finding_messages`([], v_findings, FALSE) AS warnings,
    CAST([] AS ARRAY<STRING>) AS failures,
    CAST(NULL AS STRING) AS error
  );
END
