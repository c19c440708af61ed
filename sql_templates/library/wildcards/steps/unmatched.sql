-- A wildcard that matches no shard gets no rows in the schema of the latest shard.
SELECT
  id AS wildcard,
  'unmatched' AS objection,
  latest.table_name,
  latest.table_name AS giver_name,
  TRUE AS giver_is_shard,
  CAST(NULL AS STRING) AS misread_path,
  latest.format_key,
  latest.source_date AS wanted_date,
  FORMAT("SELECT *, '' AS bqtools_suffix FROM `%s.%s` WHERE FALSE", @dataset_id, latest.table_name) AS query
FROM UNNEST(@wildcards) AS id
CROSS JOIN described AS latest
QUALIFY
  NOT LOGICAL_OR(latest.is_shard AND STARTS_WITH(CONCAT(@dataset_id, '.', latest.table_name), RTRIM(id, '*')))
    OVER (PARTITION BY id)
  AND ROW_NUMBER() OVER (PARTITION BY id ORDER BY latest.source_date DESC, latest.kind) = 1
