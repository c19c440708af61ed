/*
Internal: a table's columns, partition column and clustering. Only its DDL tells how long a partition is.
*/
{% import 'library/ids.sql' as ids %}
{% import 'library/types.sql' as types %}
CREATE OR REPLACE PROCEDURE `{{ library }}.describe_table`(p_table_id STRING, OUT p_layout {{ types.layout }})
OPTIONS (description = {{ description | literal }})
BEGIN
  EXECUTE IMMEDIATE FORMAT(
    r'''SELECT STRUCT(
      IFNULL(ARRAY_AGG(STRUCT(column_name AS name, data_type) ORDER BY ordinal_position), []) AS columns,
      MAX(IF(is_date_column, column_name, NULL)) AS date_column,
      MAX(IF(is_date_column, data_type, NULL)) AS date_type,
      IFNULL(
        ARRAY_AGG(
          IF(clustering_ordinal_position IS NULL, NULL, column_name) IGNORE NULLS ORDER BY clustering_ordinal_position
        ),
        []
      ) AS clustering
    )
    FROM (
      SELECT
        c.*,
        c.is_partitioning_column = 'YES' AND c.data_type IN ('DATE', 'DATETIME', 'TIMESTAMP')
          AND NOT REGEXP_CONTAINS(t.ddl, r'PARTITION BY \w+_TRUNC\([^,]+, ?(?:HOUR|MONTH|YEAR)\)') AS is_date_column
      FROM `%s`.INFORMATION_SCHEMA.COLUMNS AS c, `%s`.INFORMATION_SCHEMA.TABLES AS t
      WHERE c.table_name = %T AND t.table_name = %T AND c.is_hidden = 'NO'
    )''',
    {{ ids.dataset('p_table_id') }}, {{ ids.dataset('p_table_id') }}, {{ ids.name('p_table_id') }},
    {{ ids.name('p_table_id') }}
  ) INTO p_layout;
END
