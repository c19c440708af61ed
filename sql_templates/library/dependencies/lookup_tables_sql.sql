/*
Internal: an array subquery for what free metadata says of a flow's watched lookups, of the tables behind them, and of
its views; NULL if it has none. The shards of an id that ends in `_` count as one table.
*/
{% import 'library/dependencies/dependencies.sql' as dependencies with context %}
{% import 'library/types.sql' as types %}
{% import 'library/metadata/result_cache.sql' as result_cache %}
CREATE OR REPLACE FUNCTION `{{ library }}.lookup_tables_sql`(p_lookups {{ types.lookups }}, p_views ARRAY<STRING>)
RETURNS STRING
AS ((
  SELECT
    `{{ library }}.by_dataset_sql`(
      ARRAY_AGG(DISTINCT id),
      '''SELECT
        CONCAT(%T, '.', name) AS id, LOGICAL_AND(type = 1) AS is_table, SUM(row_count) AS row_count,
        SUM(size_bytes) AS size_bytes, TIMESTAMP_MILLIS(MAX(creation_time)) AS created_at,
        TIMESTAMP_MILLIS(MAX(last_modified_time)) AS modified_at
      FROM `%s.__TABLES__`, UNNEST(%T) AS name
      WHERE (table_id = name OR (ENDS_WITH(name, '_') AND STARTS_WITH(table_id, name))) AND {{ result_cache.bypass }}
      GROUP BY name'''
    )
  FROM ({{ dependencies.table_ids('p_lookups', 'p_views') | indent(4) }})
))
OPTIONS (description = {{ description | literal }})
