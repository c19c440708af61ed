{% import 'library/sources/kinds.sql' as kinds %}
-- What each date was built from. A flow that has moved knows nothing of its old source.
SELECT partition_date, was
FROM known_dates
CROSS JOIN UNNEST(built_from) AS was
WHERE ARRAY_LENGTH(inputs) = 0 AND NOT (is_moved AND was.source = 0)

UNION ALL

-- Format 1 has a row for each kind of shard, with the kind as a number, and no row counts. Its version 1 stands for
-- a partition that was streamed to, or for a shard that an adopted date lacked.
SELECT
  partition_date,
  STRUCT(
    old.source,
    old.source_date,
    IFNULL({{ kinds.names | literal }}[SAFE_ORDINAL(MIN(old.kind))], 'partition') AS kind,
    IF(MIN(old.kind) > 0 AND BIT_XOR(old.version) = 1, NULL, BIT_XOR(old.version)) AS version,
    IF(MIN(old.kind) = 0 AND BIT_XOR(old.version) = 1, 0, NULL) AS row_count,
    1 AS days,
    0 AS hours,
    CAST(NULL AS STRING) AS loss,
    CAST(NULL AS INT64) AS fewest_rows,
    CAST(NULL AS INT64) AS seen_version,
    CAST(NULL AS INT64) AS seen_rows
  ) AS was
FROM known_dates
CROSS JOIN UNNEST(inputs) AS old
GROUP BY partition_date, old.source, old.source_date
