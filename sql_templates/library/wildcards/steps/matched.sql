-- Every table under the source's prefix. The latest shard of each kind shows the `is_current` format, unless the kind
-- has died out. A run must read those rightly, and the shards of its window.
SELECT *, is_current OR (counts AND source_date BETWEEN @first_date AND @last_date) AS is_wanted
FROM (
  SELECT
    *,
    counts AND source_date = MAX(source_date) OVER (PARTITION BY kind)
    AND DATE_DIFF(MAX(source_date) OVER (PARTITION BY counts), source_date, DAY) <= 7 AS is_current
  FROM (
    SELECT
      listed.table_id AS table_name,
      listed.type = 1 AS is_table,
      listed.creation_time,
      shards.source_date,
      shards.kind,
      shards.kind IS NOT NULL AS is_shard,
      IFNULL(shards.kind IN UNNEST(@export_types), FALSE) AS counts
    FROM listed
    LEFT JOIN shards ON listed.table_id = shards.table_id
    WHERE STARTS_WITH(listed.table_id, listed.prefix)
  )
)
