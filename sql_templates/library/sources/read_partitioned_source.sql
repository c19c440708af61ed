/*
Internal: the versions of a time-partitioned source.

Rows in the streaming buffer have no partition yet, so while there are any, today and the newest partition have no real
version. If a flow builds the source, the dates that it recorded as empty widen the source's range, except those older
than a partition that has expired.
*/
{% import 'library/types.sql' as types %}
CREATE OR REPLACE PROCEDURE `{{ library }}.read_partitioned_source`(
  p_id STRING, p_source INT64, p_options {{ types.options }}, p_tables {{ types.tables }},
  OUT p_summary {{ types.sources }}, OUT p_dates {{ types.source_dates }}
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_is_table BOOL DEFAULT (SELECT LOGICAL_AND(t.is_table) FROM UNNEST(p_tables) AS t WHERE t.id = p_id);

  IF v_is_table IS NULL THEN
    RAISE USING MESSAGE = FORMAT('The source %s does not exist. Check the id; a sharded source ends in _.', p_id);
  END IF;

  EXECUTE IMMEDIATE FORMAT(
    '''WITH
      partitions AS (%s),
      upstream AS (%s),
      facts AS (
        SELECT
          MIN(partition_date) AS first_date,
          MAX(partition_date) AS last_date,
          MAX(modified_at) AS modified_at,
          @is_table AND COUNTIF(NOT STARTS_WITH(other_id, '__')) = 0 AS is_versioned,
          COUNTIF(
            ENDS_WITH(other_id, 'UNPARTITIONED__')
            AND IFNULL(modified_at > TIMESTAMP_SUB(CURRENT_TIMESTAMP(), INTERVAL 2 DAY), TRUE)
          ) > 0 AS has_buffer
        FROM partitions
      ),
      streaming AS (
        SELECT DISTINCT partition_date
        FROM facts, UNNEST([facts.last_date, CURRENT_DATE(@time_zone)]) AS partition_date
        WHERE facts.has_buffer AND partition_date IS NOT NULL
      ),
      counted AS (
        SELECT
          @source AS source, partition_date AS source_date, 0 AS kind,
          IF(streaming.partition_date IS NULL, p.version, 1) AS version,
          p.modified_at, IFNULL(p.size_bytes, 0) AS size_bytes, streaming.partition_date IS NOT NULL AS is_streaming
        FROM (SELECT * FROM partitions WHERE other_id IS NULL) AS p
        FULL JOIN streaming USING (partition_date)
      ),
      expired AS (
        SELECT IFNULL(MAX(upstream.partition_date), DATE '0001-01-01') AS last_date
        FROM upstream, facts
        WHERE upstream.row_count > 0 AND upstream.partition_date < IFNULL(facts.first_date, DATE '9999-12-31')
      ),
      span AS (
        SELECT MIN(source_date) AS first_date, MAX(source_date) AS last_date
        FROM (
          SELECT source_date FROM counted
          UNION ALL
          SELECT partition_date FROM upstream, expired WHERE row_count = 0 AND partition_date > expired.last_date
        )
      )
    SELECT
      ARRAY(
        SELECT AS STRUCT
          @source AS source, facts.is_versioned, span.first_date, span.last_date,
          IFNULL(span.first_date, DATE '9999-12-31') AS lost_before, facts.modified_at
        FROM facts, span
      ),
      ARRAY(SELECT AS STRUCT * FROM counted LIMIT {{ types.max_dates + 1 }})''',
    `{{ library }}.partitions_sql`(p_id),
    `{{ library }}.state_sql`(p_id, p_tables)
  )
  INTO p_summary, p_dates
  USING p_source AS source, p_options.time_zone AS time_zone, v_is_table AS is_table;
END
