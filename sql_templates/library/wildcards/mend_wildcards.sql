/*
Internal: the flow to build some dates with. A wildcard takes its schema from the table created last, and fails if it
matches a view or nothing. Where that would harm these dates, the flow gets copies of its transform and assertions that
read the shards through narrower wildcards. Its revision stays, since they give what the originals are meant to.

A source is read for `p_dates`, which are in order, and a lookup for all its dates. `p_problem` has the cause and the
fix if the rows cannot be built rightly.
*/
{% import 'library/types.sql' as types %}
CREATE OR REPLACE PROCEDURE `{{ library }}.mend_wildcards`(
  p_flow {{ types.flow }}, p_sources {{ types.source_facts }}, p_dates ARRAY<DATE>, OUT p_mended {{ types.flow }},
  OUT p_problem STRING
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_source_count INT64 DEFAULT ARRAY_LENGTH(p_flow.sources);
  DECLARE v_lookup_ids ARRAY<STRING> DEFAULT [];
  DECLARE v_index INT64 DEFAULT 0;
  DECLARE v_id STRING;
  DECLARE v_first_date, v_last_date DATE;
  DECLARE v_checked_ids ARRAY<STRING> DEFAULT [];
  DECLARE v_is_doubtful BOOL;
  DECLARE v_function_ids ARRAY<STRING>;
  DECLARE v_assertions {{ types.assertions }};
  DECLARE v_options {{ types.options }};

  SET p_mended = p_flow;
  SET p_problem = NULL;
  -- The test of the text saves most flows a job.
  IF STRPOS(TO_JSON_STRING(p_flow.options.lookups), '_"') > 0 THEN
    SET v_lookup_ids = ARRAY(
      SELECT DISTINCT table_id
      FROM UNNEST(p_flow.options.lookups) AS l, UNNEST(ARRAY_CONCAT([l.id], l.reads)) AS table_id
      WHERE ENDS_WITH(table_id, '_')
      ORDER BY table_id
    );
  END IF;

  WHILE p_problem IS NULL AND v_index < v_source_count + ARRAY_LENGTH(v_lookup_ids) DO
    IF v_index < v_source_count THEN
      SET v_id = IF(p_flow.sources[OFFSET(v_index)].is_sharded, p_flow.sources[OFFSET(v_index)].id, NULL);
      SET v_first_date = DATE_SUB(p_dates[SAFE_OFFSET(0)], INTERVAL p_sources[OFFSET(v_index)].lookback_days DAY);
      SET v_last_date = DATE_ADD(
        p_dates[SAFE_ORDINAL(ARRAY_LENGTH(p_dates))], INTERVAL p_sources[OFFSET(v_index)].lookahead_days DAY
      );
    ELSE
      SET v_id = v_lookup_ids[OFFSET(v_index - v_source_count)];
    END IF;
    IF v_id IN UNNEST(v_lookup_ids) THEN
      SET v_first_date = DATE '0001-01-01';
      SET v_last_date = DATE '9999-12-31';
    END IF;

    SET v_is_doubtful = FALSE;
    IF v_id IS NOT NULL AND v_id NOT IN UNNEST(v_checked_ids) THEN
      SET v_checked_ids = ARRAY_CONCAT(v_checked_ids, [v_id]);
      CALL `{{ library }}.doubt_wildcards`(
        p_flow, v_id, v_index < v_source_count, v_first_date, v_last_date, v_is_doubtful
      );
    END IF;
    IF v_is_doubtful THEN
      IF v_function_ids IS NULL THEN
        SET v_function_ids = ARRAY_CONCAT(
          [p_flow.transform_id],
          ARRAY(
            SELECT a.function_id FROM UNNEST(p_flow.options.assertions) AS a WITH OFFSET AS position ORDER BY position
          )
        );
      END IF;
      CALL `{{ library }}.mend_source`(v_id, p_flow.options, v_first_date, v_last_date, v_function_ids, p_problem);
    END IF;
    SET v_index = v_index + 1;
  END WHILE;

  IF v_function_ids IS NOT NULL THEN
    SET v_assertions = ARRAY(
      SELECT AS STRUCT v_function_ids[OFFSET(position + 1)] AS function_id, a.is_fatal
      FROM UNNEST(p_flow.options.assertions) AS a WITH OFFSET AS position
      ORDER BY position
    );
    SET v_options = (SELECT AS STRUCT o.* REPLACE (v_assertions AS assertions) FROM UNNEST([p_flow.options]) AS o);
    SET p_mended = (
      SELECT AS STRUCT f.* REPLACE (v_function_ids[OFFSET(0)] AS transform_id, v_options AS options)
      FROM UNNEST([p_flow]) AS f
    );
  END IF;
END
