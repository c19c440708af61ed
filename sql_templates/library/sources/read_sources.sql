/*
Internal: the range of each source of a flow, its own first, and the version of every shard and partition. Versions are
read before any data is, so a change that slips in between is built again by the next run.
*/
{% import 'library/ids.sql' as ids %}
{% import 'library/types.sql' as types %}
CREATE OR REPLACE PROCEDURE `{{ library }}.read_sources`(
  p_flow {{ types.flow }}, p_tables {{ types.tables }}, OUT p_sources {{ types.sources }},
  OUT p_source_dates {{ types.source_dates }}
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_tables {{ types.tables }} DEFAULT p_tables;
  DECLARE v_summary {{ types.sources }};
  DECLARE v_dates {{ types.source_dates }};

  SET p_sources = [];
  SET p_source_dates = [];
  FOR v_source IN (
    SELECT id, IF(position = 0, 0, FARM_FINGERPRINT(id)) AS source
    FROM UNNEST(ARRAY_CONCAT([p_flow.source_id], p_flow.options.additional_sources)) AS id WITH OFFSET AS position
    ORDER BY position
  )
  DO
    IF ENDS_WITH(v_source.id, '_') THEN
      CALL `{{ library }}.read_sharded_source`(v_source.id, v_source.source, p_flow.options, v_summary, v_dates);
    ELSE
      IF v_source.source != 0 THEN
        EXECUTE IMMEDIATE CONCAT(
          'SELECT ', `{{ library }}.tables_sql`([v_source.id, {{ ids.own_table('v_source.id', 'state') }}])
        )
        INTO v_tables;
      END IF;
      CALL `{{ library }}.read_partitioned_source`(
        v_source.id, v_source.source, p_flow.options, v_tables, v_summary, v_dates
      );
      -- Only a date_range can have both dates.
      IF NOT v_summary[OFFSET(0)].is_versioned AND (
        p_flow.options.execution_mode != 'date_range'
        OR p_flow.options.start_date IS NULL
        OR p_flow.options.end_date IS NULL
      ) THEN
        RAISE USING MESSAGE = CONCAT(
          'The source ', v_source.id, ' is not partitioned by time, so its dates are unknown. Name the partitioned or',
          ' sharded table behind it, or use execution_mode date_range with start_date and end_date.'
        );
      END IF;
    END IF;

    -- A script variable holds 1 MB.
    IF ARRAY_LENGTH(p_source_dates) + ARRAY_LENGTH(v_dates) > {{ types.max_dates }} THEN
      RAISE USING MESSAGE = CONCAT(
        'With ', v_source.id, ' the sources have more than {{ types.max_dates }} shards and partition dates, the most',
        ' that a flow can track. Let old ones expire, or name fewer sources or export_types.'
      );
    END IF;
    SET p_sources = ARRAY_CONCAT(p_sources, v_summary);
    SET p_source_dates = ARRAY_CONCAT(p_source_dates, v_dates);
  END FOR;
END
