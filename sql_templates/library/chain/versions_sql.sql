/*
Internal: two array subqueries for the `version` of each `item` that some watches name. What does not exist is left out.
The free ways to look have a query to themselves, since a query that reads any bytes pays the minimum for each table.

- `table`: its free metadata. An id that ends in `_` stands for all tables that start so.
- `shards`: the same of the tables whose names have a date after this prefix.
- `count`: its rows, streamed ones included.
- `partitions`, billed: each partition, and the streaming buffer, which free metadata leaves out.
- `routine`, billed: its code. Options that are computed, and not a JSON literal, may change unseen, so their version is
  NULL.
*/
{% import 'library/ids.sql' as ids %}
{% import 'library/chain/types.sql' as chain %}
{% import 'library/metadata/result_cache.sql' as result_cache %}
{% set table_version = 'STRUCT(table_id, type, creation_time, last_modified_time, row_count)' %}
{% macro hashed(fields) -%}
BIT_XOR(FARM_FINGERPRINT(TO_JSON_STRING({{ fields }})))
{%- endmacro %}
CREATE OR REPLACE FUNCTION `{{ library }}.versions_sql`(p_records {{ chain.records }})
RETURNS STRUCT<free_sql STRING, billed_sql STRING>
AS ((
  SELECT AS STRUCT
    FORMAT('ARRAY_CONCAT(%s)', ARRAY_TO_STRING([none_sql, tables_sql, shards_sql, counts_sql], ', ')) AS free_sql,
    FORMAT('ARRAY_CONCAT(%s)', ARRAY_TO_STRING([none_sql, partitions_sql, routines_sql], ', ')) AS billed_sql
  FROM (
    SELECT
      '{{ chain.versions }}[]' AS none_sql,
      `{{ library }}.by_dataset_sql`(
        ARRAY_AGG(IF(method = 'table', id, NULL) IGNORE NULLS),
        '''SELECT CONCAT('table ', %T, '.', name) AS item, {{ hashed(table_version) }} AS version
        FROM `%s.__TABLES__`, UNNEST(%T) AS name
        WHERE {{ chain.covers('name', 'table_id') }} AND {{ result_cache.bypass }}
        GROUP BY name'''
      ) AS tables_sql,
      `{{ library }}.by_dataset_sql`(
        ARRAY_AGG(IF(method = 'shards', id, NULL) IGNORE NULLS),
        '''SELECT CONCAT('shards ', %T, '.', name) AS item, {{ hashed(table_version) }} AS version
        FROM `%s.__TABLES__`, UNNEST(%T) AS name
        WHERE STARTS_WITH(table_id, name) AND LENGTH(table_id) = LENGTH(name) + 8 AND {{ result_cache.bypass }}
        GROUP BY name'''
      ) AS shards_sql,
      STRING_AGG(
        IF(
          method = 'count',
          FORMAT('[STRUCT(%T AS item, %s AS version)]', item, `{{ library }}.pulse_sql`(id, 'count')),
          NULL
        ),
        ', ' ORDER BY item
      ) AS counts_sql,
      `{{ library }}.by_dataset_sql`(
        ARRAY_AGG(IF(method = 'partitions', id, NULL) IGNORE NULLS),
        '''SELECT
          CONCAT('partitions ', %T, '.', table_name) AS item,
          {{ hashed('STRUCT(partition_id, total_rows, last_modified_time)') }} AS version
        FROM `%s`.INFORMATION_SCHEMA.PARTITIONS
        WHERE table_name IN UNNEST(%T)
        GROUP BY table_name'''
      ) AS partitions_sql,
      `{{ library }}.by_dataset_sql`(
        ARRAY_AGG(IF(method = 'routine', id, NULL) IGNORE NULLS),
        r'''SELECT
          CONCAT('routine ', %T, '.', routine_name) AS item,
          IF(
            ENDS_WITH(routine_name, '_options') AND routine_type != 'TABLE FUNCTION'
            AND NOT REGEXP_CONTAINS(routine_definition, r'(?is)^\s*JSON\s*r?[\x22\x27].*[\x22\x27]\s*$'),
            NULL,
            FARM_FINGERPRINT(TO_JSON_STRING(STRUCT(routine_definition, last_altered)))
          ) AS version
        FROM `%s`.INFORMATION_SCHEMA.ROUTINES
        WHERE routine_name IN UNNEST(%T)'''
      ) AS routines_sql
    FROM (
      SELECT DISTINCT
        item,
        REGEXP_EXTRACT(item, r'^\w+') AS method,
        {{ ids.checked("REGEXP_EXTRACT(item, r' (.*)')", 'A watched id') | indent(8) }} AS id
      FROM UNNEST(p_records) AS r, UNNEST(SPLIT(r.watch.watched, '\n')) AS item
    )
  )
))
OPTIONS (description = {{ description | literal }})
