-- The records of dates that were just built. `counted` has their rows.
SELECT
  counted.partition_date,
  IFNULL(windows.built_from, []) AS built_from,
  counted.row_count,
  CAST(NULL AS INT64) AS found_rows,
  @built_at AS built_at,
  CURRENT_TIMESTAMP() AS recorded_at,
  @flow.revision AS revision,
  FALSE AS is_stale,
  CAST(NULL AS STRING) AS stale_reason,
  FALSE AS has_missed_change,
  CAST(NULL AS STRING) AS failure,
  CAST(NULL AS STRING) AS failure_key,
  @built_with AS built_with,
  TRUE AS follows_changes,
  CAST(NULL AS STRING) AS rebuild_status,
  CAST(NULL AS INT64) AS rebuild_key,
  ARRAY<STRING>[] AS lacking_columns,
  FALSE AS is_filling
FROM counted
LEFT JOIN (
  SELECT
    partition_date,
    ARRAY_AGG(
      STRUCT(
        source, source_date, kind, version, row_count, days, hours, CAST(NULL AS STRING) AS loss,
        CAST(NULL AS INT64) AS fewest_rows, CAST(NULL AS INT64) AS seen_version, CAST(NULL AS INT64) AS seen_rows
      )
      ORDER BY source, source_date
    ) AS built_from
  FROM `{{ library }}.source_windows`(@observation, @flow.options)
  WHERE partition_date IN UNNEST(@dates)
  GROUP BY partition_date
) AS windows ON counted.partition_date = windows.partition_date
