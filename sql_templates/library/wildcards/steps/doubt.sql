{% import 'library/wildcards/matches.sql' as matches with context %}
{% import 'library/wildcards/types.sql' as wildcard_types %}
{% import 'library/metadata/result_cache.sql' as result_cache %}
-- A query that tells whether the wildcards and the wanted shards differ in schema, or NULL if nothing can. The names of
-- a transform lack the star of a wildcard that has no backticks.
SELECT
  CASE
    -- Tables such as prices_fi and prices_se do not become shards by a dated backup beside them.
    WHEN NOT @is_source AND COUNTIF(is_shard AND wildcard IS NULL) <= COUNTIF(NOT REGEXP_CONTAINS(table_id, r'\d{8}$'))
      THEN NULL
    WHEN
      COUNTIF(NOT is_shard) > 0
      OR COUNTIF(is_wanted) > {{ wildcard_types.max_probed_shards }}
      OR COUNTIF(is_matched) < COUNT(DISTINCT wildcard)
      THEN 'SELECT TRUE'
    WHEN COUNTIF(is_wanted AND newest_rank > 1) > 0
      THEN FORMAT(
        'SELECT COUNT(DISTINCT row_type) > 1 FROM UNNEST([%s]) AS row_type WHERE {{ result_cache.bypass }}',
        STRING_AGG(
          IF(
            is_wanted OR is_matched,
            FORMAT('TYPEOF((SELECT AS STRUCT * FROM `%s` WHERE FALSE LIMIT 0))', IFNULL(wildcard, table_id)),
            NULL
          ),
          ', '
        )
      )
  END AS probe_sql
FROM (
  SELECT
    CONCAT(@dataset_id, '.', table_name) AS table_id,
    is_shard,
    is_wanted,
    COUNT(*) OVER (ORDER BY creation_time DESC) AS newest_rank,
    CAST(NULL AS STRING) AS wildcard,
    FALSE AS is_matched
  FROM matched
  UNION ALL
  SELECT
    NULL AS table_id,
    TRUE AS is_shard,
    FALSE AS is_wanted,
    NULL AS newest_rank,
    named.wildcard,
    LOGICAL_OR(STARTS_WITH(CONCAT(@dataset_id, '.', matched.table_name), RTRIM(named.wildcard, '*'))) AS is_matched
  FROM (
    SELECT CONCAT(RTRIM({{ matches.full_name('name', '@project') }}, '*'), '*') AS wildcard
    FROM UNNEST(ARRAY_CONCAT([@source_id], @names)) AS name
  ) AS named
  CROSS JOIN matched
  WHERE {{ matches.is_wildcard_of('named.wildcard', '@source_id') | indent(4) }}
  GROUP BY named.wildcard
)
