{% import 'library/sources/kinds.sql' as kinds %}
-- A sharded source, a row to a date. Metadata lags behind streaming, so the newest intraday shard has no real version
-- while it is under two days old. A date with no shard of a wanted kind still shows that the source exists.
SELECT
  IF(LOGICAL_OR(counts), source_date, NULL) AS source_date,
  CAST(NULL AS STRING) AS other_id,
  1 AS days,
  MAX(IF(is_best, kind, NULL)) AS kind,
  BIT_XOR(IF(counts, version, 0)) AS version,
  SUM(IF(is_best, row_count, 0)) AS row_count,
  0 AS hours,
  SUM(IF(counts, size_bytes, 0)) AS size_bytes,
  MAX(IF(counts, modified_at, NULL)) AS modified_at,
  LOGICAL_OR(counts AND is_streaming) AS is_streaming,
  CAST(NULL AS STRING) AS upstream_says,
  CAST(NULL AS TIMESTAMP) AS whole_since,
  CAST(NULL AS STRING) AS lacks_column
FROM (
  SELECT
    *,
    counts AND {{ kinds.rank('kind') }}
    = MIN(IF(counts, {{ kinds.rank('kind') }}, NULL)) OVER (PARTITION BY source_date) AS is_best,
    FARM_FINGERPRINT(
      IF(is_streaming, table_id, FORMAT('%s %d %d', table_id, row_count, UNIX_MILLIS(modified_at)))
    ) AS version
  FROM (
    SELECT
      *,
      kind IN UNNEST(@options.export_types) AND NOT (
        @options.daily_supersedes AND kind != 'daily' AND 'daily' IN UNNEST(@options.export_types)
        AND LOGICAL_OR(kind = 'daily') OVER (PARTITION BY source_date)
      ) AS counts,
      kind = 'intraday' AND source_date = MAX(source_date) OVER (PARTITION BY kind)
      AND DATE_DIFF(CURRENT_DATE(@options.time_zone), source_date, DAY) < 2 AS is_streaming
    FROM shards
  )
) AS shard
GROUP BY shard.source_date
