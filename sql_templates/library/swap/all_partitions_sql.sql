/*
Internal: a condition that every row meets, and that satisfies require_partition_filter.
*/
{% import 'library/tables/types.sql' as table_types %}
CREATE OR REPLACE FUNCTION `{{ library }}.all_partitions_sql`(p_storage {{ table_types.storage }})
RETURNS STRING
AS (
  IFNULL(
    FORMAT(
      '(`%s` >= %s OR `%s` IS NULL)',
      p_storage.partition_column,
      CASE p_storage.partition_type
        WHEN 'INT64' THEN '-9223372036854775808'
        WHEN 'TIMESTAMP' THEN "TIMESTAMP '0001-01-01 00:00:00+00'"
        ELSE FORMAT("%s '0001-01-01'", p_storage.partition_type)
      END,
      p_storage.partition_column
    ),
    'TRUE'
  )
)
OPTIONS (description = {{ description | literal }})
