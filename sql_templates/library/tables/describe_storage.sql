/*
Internal: how a table is partitioned, and its constraints. Quoted text in the DDL is passed over.
*/
{% import 'library/ids.sql' as ids %}
{% import 'library/tables/types.sql' as table_types %}
CREATE OR REPLACE PROCEDURE `{{ library }}.describe_storage`(p_table_id STRING, OUT p_storage {{ table_types.storage }})
OPTIONS (description = {{ description | literal }})
BEGIN
  EXECUTE IMMEDIATE FORMAT(
    r'''SELECT STRUCT(
      MAX(IF(c.is_partitioning_column = 'YES', c.column_name, NULL)) AS partition_column,
      MAX(IF(c.is_partitioning_column = 'YES', c.data_type, NULL)) AS partition_type,
      STRPOS(MAX(t.keywords), 'PRIMARY KEY') > 0 AS has_primary_key,
      STRPOS(MAX(t.keywords), ' NOT NULL') > 0 AS has_not_null,
      REGEXP_CONTAINS(MAX(t.keywords), r'(?i)enable_fine_grained_mutations\s*=\s*true') AS has_fine_grained_dml
    )
    FROM `%s`.INFORMATION_SCHEMA.COLUMNS AS c, (
      SELECT REGEXP_REPLACE(ddl, r'`[^`]*`|"(?:[^"\\]|\\.)*"', '') AS keywords
      FROM `%s`.INFORMATION_SCHEMA.TABLES WHERE table_name = %T
    ) AS t
    WHERE c.table_name = %T''',
    {{ ids.dataset('p_table_id') }},
    {{ ids.dataset('p_table_id') }},
    {{ ids.name('p_table_id') }},
    {{ ids.name('p_table_id') }}
  ) INTO p_storage;
END
