/*
Internal: for a batch that seems to have read too much, gives the overrun to stop on, or NULL if there is none.

The plan has no size for the lookups with `on_change: keep`, nor for the previous days, so this looks them up first. If
metadata does not tell, nothing is proved.
*/
{% import 'library/types.sql' as types %}
{% import 'library/batches/overruns.sql' as overruns %}
CREATE OR REPLACE PROCEDURE `{{ library }}.find_overrun`(
  p_flow {{ types.flow }}, p_built_with {{ types.built_with }}, p_dates ARRAY<DATE>, p_reading {{ overruns.reading }},
  OUT p_overrun {{ overruns.columns.overrun }}
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_kept {{ types.lookups }} DEFAULT ARRAY(
    SELECT AS STRUCT l.* REPLACE (CAST(NULL AS STRING) AS on_change)
    FROM UNNEST(p_flow.options.lookups) AS l
    WHERE l.on_change = 'keep'
  );
  DECLARE v_kept_bytes, v_previous_bytes INT64 DEFAULT 0;
  DECLARE v_destination {{ types.destination }};
  DECLARE v_reading {{ overruns.reading }};
  DECLARE v_times FLOAT64;

  SET p_overrun = NULL;
  IF ARRAY_LENGTH(v_kept) > 0 THEN
    BEGIN
      EXECUTE IMMEDIATE FORMAT(
        '''SELECT IF(LOGICAL_AND(d.is_versioned), SUM(d.size_bytes), NULL)
        FROM UNNEST(`{{ library }}.table_dependencies`(@kept, @views, %s)) AS d''',
        `{{ library }}.lookup_tables_sql`(v_kept, p_flow.options.definitions.views)
      )
      INTO v_kept_bytes
      USING v_kept AS kept, p_flow.options.definitions.views AS views;
    EXCEPTION WHEN ERROR THEN
      RETURN;
    END;
  END IF;
  IF p_flow.options.previous_days > 0 THEN
    CALL `{{ library }}.find_destination`(p_flow.destination_id, v_destination);
    SET v_previous_bytes = v_destination.size_bytes;
  END IF;

  SET v_reading = STRUCT(
    p_reading.read_bytes - v_previous_bytes AS read_bytes, p_reading.window_bytes,
    p_reading.lookup_bytes + v_kept_bytes AS lookup_bytes, p_reading.source_bytes, p_reading.calls
  );
  SET v_times = {{ overruns.times('v_reading') | indent(4) }};
  IF v_times > p_flow.options.max_overrun THEN
    SET p_overrun = STRUCT(
      CURRENT_TIMESTAMP() AS stopped_at,
      {{ overruns.definition('p_flow', 'p_built_with') | indent(6) }} AS definition,
      v_times AS times,
      CONCAT(
        FORMAT(
          'Building %s read %.3f GB, where %.3f GB were planned, so the flow has stopped. What was committed stays.',
          `{{ library }}.dates_text`(p_dates), p_reading.read_bytes / 1e9,
          {{ overruns.planned_bytes('v_reading') }} / 1e9
        ),
        ' Most likely the transform does not prune a source: compare its bare partition column, or _TABLE_SUFFIX,',
        ' with start_date and end_date. If it reads other days or tables on purpose, list them in lookback_days,',
        ' lookahead_days or lookups. Runs go on after either edit. To pay for it as it is, set max_overrun to ',
        CAST(CAST(CEIL(v_times) AS INT64) AS STRING), ' or more.'
      ) AS message
    );
  END IF;
END
