/*
Internal: a table that is created during a run changes the schema of the wildcards at once. If one has appeared since
`p_mended_at` and would harm the dates, this marks those that were built from then on as due, and warns.
*/
{% import 'library/ids.sql' as ids %}
{% import 'library/types.sql' as types %}
{% import 'library/state/table.sql' as state %}
CREATE OR REPLACE PROCEDURE `{{ library }}.recheck_wildcards`(
  p_flow {{ types.flow }}, p_lock {{ types.lock }}, p_observation {{ types.observation }}, p_planned ARRAY<DATE>,
  p_used_id STRING, p_mended_at TIMESTAMP, INOUT p_outcome {{ types.outcome }}
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_index INT64 DEFAULT 0;
  DECLARE v_source_id, v_problem STRING;
  DECLARE v_created_at TIMESTAMP;
  DECLARE v_mended {{ types.flow }};
  DECLARE v_dates ARRAY<DATE>;

  WHILE ARRAY_LENGTH(p_outcome.dates) > 0 AND v_index < ARRAY_LENGTH(p_flow.sources) DO
    IF p_flow.sources[OFFSET(v_index)].is_sharded THEN
      SET v_source_id = p_flow.sources[OFFSET(v_index)].id;
      EXECUTE IMMEDIATE FORMAT(
        '''SELECT LEAST(IFNULL(@found, MIN(created_at)), IFNULL(MIN(created_at), @found))
        FROM (SELECT TIMESTAMP_MILLIS(creation_time) AS created_at FROM `%s.__TABLES__` WHERE STARTS_WITH(table_id, %T))
        WHERE created_at BETWEEN @since AND CURRENT_TIMESTAMP()''',
        {{ ids.dataset('v_source_id') }}, {{ ids.name('v_source_id') }}
      )
      INTO v_created_at
      USING v_created_at AS found, p_mended_at AS since;
    END IF;
    SET v_index = v_index + 1;
  END WHILE;
  IF v_created_at IS NULL THEN
    RETURN;
  END IF;

  CALL `{{ library }}.mend_wildcards`(p_flow, p_observation.sources, p_planned, v_mended, v_problem);
  IF v_problem IS NULL AND v_mended.transform_id IN (p_flow.transform_id, p_used_id) THEN
    RETURN;
  END IF;

  -- The batch that was under way is the last one that began before the table appeared.
  EXECUTE IMMEDIATE FORMAT(
    '''SELECT ARRAY_AGG(partition_date ORDER BY partition_date)
    FROM (
      SELECT partition_date, built_at, MAX(IF(built_at <= @created_at, built_at, NULL)) OVER () AS under_way
      FROM `%s` WHERE partition_date IN UNNEST(@dates)
    )
    WHERE under_way IS NULL OR built_at >= under_way''',
    p_lock.state_id
  )
  INTO v_dates
  USING v_created_at AS created_at, p_outcome.dates AS dates;
  CALL `{{ library }}.note_dates`(p_flow, p_lock, p_observation, NULL, {{ state.marks(due='v_dates') }});
  SET p_outcome = STRUCT(
    p_outcome.dates,
    p_outcome.rows_written,
    ARRAY_CONCAT(
      p_outcome.findings,
      [
        STRUCT(
          'wildcard_changed' AS code, 'warning' AS level, v_dates AS dates,
          FORMAT(
            'A table that appeared during the run changed the schema of a wildcard, so %s may lack values. Run again.',
            `{{ library }}.dates_text`(v_dates)
          ) AS message,
          CAST(NULL AS STRING) AS detail
        )
      ]
    ) AS findings
  );
END
