/*
Internal: the versions of a sharded source. Metadata lags behind streaming, so the newest intraday shard has no real
version while it is under two days old.
*/
{% import 'library/types.sql' as types %}
CREATE OR REPLACE PROCEDURE `{{ library }}.read_sharded_source`(
  p_id STRING, p_source INT64, p_options {{ types.options }}, OUT p_summary {{ types.sources }},
  OUT p_dates {{ types.source_dates }}
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_exists BOOL;

  EXECUTE IMMEDIATE FORMAT(
    '''WITH
      shards AS (
        SELECT
          *,
          ['daily', 'fresh', 'intraday'][ORDINAL(kind)] IN UNNEST(@export_types) AS is_wanted,
          kind > 1 AND MIN(kind) OVER (PARTITION BY source_date) = 1 AND 'daily' IN UNNEST(@export_types)
            AND @daily_supersedes AS is_superseded,
          kind = 3 AND source_date = MAX(source_date) OVER (PARTITION BY kind)
            AND DATE_DIFF(CURRENT_DATE(@time_zone), source_date, DAY) < 2 AS is_streaming
        FROM (%s)
      ),
      counted AS (
        SELECT
          @source AS source, source_date, kind,
          FARM_FINGERPRINT(
            IF(is_streaming, table_id, FORMAT('%%s %%d %%d', table_id, row_count, UNIX_MILLIS(modified_at)))
          ) AS version,
          modified_at, size_bytes, is_streaming
        FROM shards
        WHERE is_wanted AND NOT is_superseded
      )
    SELECT
      EXISTS(SELECT 1 FROM shards),
      ARRAY(
        SELECT AS STRUCT
          @source AS source, TRUE AS is_versioned, MIN(source_date) AS first_date, MAX(source_date) AS last_date,
          DATE '9999-12-31' AS lost_before, MAX(modified_at) AS modified_at
        FROM counted
      ),
      ARRAY(SELECT AS STRUCT * FROM counted LIMIT {{ types.max_dates + 1 }})''',
    `{{ library }}.shards_sql`(p_id)
  )
  INTO v_exists, p_summary, p_dates
  USING
    p_source AS source, p_options.export_types AS export_types, p_options.daily_supersedes AS daily_supersedes,
    p_options.time_zone AS time_zone;

  IF NOT v_exists THEN
    RAISE USING MESSAGE = FORMAT('The source does not exist: no table is named %sYYYYMMDD. Check the id.', p_id);
  END IF;
END
