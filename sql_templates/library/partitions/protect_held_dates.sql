/*
Internal: gives the dates that the flow which maintains a table holds, and raises if any lies in the range that is about
to be replaced. It surveys the flow with the sources that its state names. A state of format 1 names none, but the run
log does.
*/
{% import 'library/ids.sql' as ids %}
{% import 'library/types.sql' as types %}
{% import 'library/state/table.sql' as state %}
CREATE OR REPLACE PROCEDURE `{{ library }}.protect_held_dates`(
  p_table_id STRING, p_table {{ types.destination }}, p_start DATE, p_end DATE, OUT p_held ARRAY<DATE>
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_source_id, v_source_options, v_in_range STRING;
  DECLARE v_flow {{ types.flow }};
  DECLARE v_destination {{ types.destination }};
  DECLARE v_observation {{ types.observation }};
  DECLARE v_inspection {{ types.inspection }};
  DECLARE v_plan {{ types.plan }};

  SET p_held = [];
  IF NOT p_table.has_state OR IFNULL(p_table.row_count, 0) = 0 THEN
    RETURN;
  END IF;
  EXECUTE IMMEDIATE FORMAT(
    'SELECT MAX(source_id), MAX(source_options) FROM (%s)', {{ state.query('p_table_id', 'TRUE') }}
  )
  INTO v_source_id, v_source_options;
  IF v_source_id IS NULL AND p_table.has_log THEN
    EXECUTE IMMEDIATE FORMAT(
      """SELECT source_id FROM `%s` WHERE destination_id = @id AND format_version = 1 AND status IN ('ok', 'idle')
      ORDER BY started_at DESC LIMIT 1""",
      {{ ids.run_log('p_table_id') }}
    )
    INTO v_source_id
    USING p_table_id AS id;
  END IF;
  IF v_source_id IS NULL THEN
    RETURN;
  END IF;

  CALL `{{ library }}.locate_flow`(
    {{ ids.checked('v_source_id', 'The source on record') }},
    STRUCT(
      '' AS id, '' AS revision, 1 AS body_length, CAST(NULL AS {{ types.code }}) AS code,
      JSON '{}' AS execution_options, JSON '{}' AS table_options
    ),
    p_table_id,
    -- With both dates, a view may be the source.
    JSON_SET(
      PARSE_JSON(IFNULL(v_source_options, '{}')), '$.execution_mode', 'date_range', '$.start_date', p_start,
      '$.end_date', p_end
    ),
    NULL,
    v_flow,
    v_destination
  );
  CALL `{{ library }}.observe_sources`(v_flow, v_observation);
  CALL `{{ library }}.survey_flow`(v_flow, v_destination, v_observation, v_inspection, v_plan);

  SET p_held = v_plan.history;
  SET v_in_range = `{{ library }}.dates_text`(
    ARRAY(SELECT held FROM UNNEST(p_held) AS held WHERE held BETWEEN p_start AND p_end)
  );
  IF v_in_range IS NOT NULL THEN
    RAISE USING MESSAGE = FORMAT(
      '%s holds history that its source has lost: %s. Leave those dates out, or remove them first with %s.',
      p_table_id, v_in_range, 'delete_date_partitions'
    );
  END IF;
END
