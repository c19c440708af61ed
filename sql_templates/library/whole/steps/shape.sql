{% import 'library/tables/schemas.sql' as schemas with context %}
{% import 'library/whole/types.sql' as whole with context %}
{% macro all_rows(column) -%}
IF(
  requires_filter,
  `{{ library }}.all_partitions_sql`(STRUCT({{ column }}.name, {{ column }}.data_type, FALSE, FALSE, FALSE)),
  'TRUE'
)
{%- endmacro %}
-- New top-level columns can be added in place, which keeps the table's policies. Any other change needs a swap.
SELECT
  STRUCT(
    STRUCT(
      new_columns AS columns, CAST(NULL AS STRING) AS date_column, CAST(NULL AS STRING) AS date_type, clustering,
      '' AS insert_names, '' AS insert_values
    ) AS layout,
    wanted.expression AS partitioning,
    existing,
    table_type IS NOT NULL AND (
      LOWER(wanted.expression) IS DISTINCT FROM LOWER(IFNULL(present.expression, old_text))
      OR LOWER(ARRAY_TO_STRING(clustering, ',')) != LOWER(ARRAY_TO_STRING(existing.clustering, ','))
      OR EXISTS (SELECT 1 FROM UNNEST(changes) AS c WHERE c.kind != 'added')
    ) AS needs_swap,
    ARRAY(
      SELECT AS STRUCT c.path AS name, c.new_type AS data_type
      FROM UNNEST(changes) AS c WITH OFFSET AS position
      WHERE c.kind = 'added' AND STRPOS(c.path, '.') = 0
      ORDER BY position
    ) AS added,
    SUBSTR({{ schemas.other_names(library, 'new_columns', "''") | indent(4) }}, 3) AS names,
    {{ whole.columns_key('new_columns') }} AS columns_key,
    {{ all_rows('wanted') | indent(4) }} AS new_filter,
    {{ all_rows('old_column') | indent(4) }} AS old_filter,
    is_protected
  ) AS shape,
  CASE
    WHEN table_type NOT IN ('BASE TABLE', 'CLONE')
      THEN FORMAT('%s is of the type %s, not a table. Drop it, or choose another destination.', @table_id, table_type)
    WHEN stated_text IS NOT NULL AND wanted.expression IS NULL
      THEN FORMAT(
        'The table cannot be partitioned by %T. Give a DATE column of the transform, DATE(column), %s, or %s.',
        stated_text, 'DATE_TRUNC, DATETIME_TRUNC or TIMESTAMP_TRUNC(column, HOUR, DAY, MONTH or YEAR)',
        'RANGE_BUCKET(column, GENERATE_ARRAY(start, end, step)) on an INT64'
      )
    WHEN
      wanted.expression IS NULL AND (
        JSON_VALUE(@table_options, '$.partition_expiration_days') IS NOT NULL
        OR JSON_VALUE(@table_options, '$.require_partition_filter') = 'true'
      )
      THEN 'partition_expiration_days and require_partition_filter need a partition_expression. Give one.'
  END AS problem
FROM (
  SELECT
    *,
    `{{ library }}.read_partitioning`(old_text, existing.columns) AS present,
    `{{ library }}.read_partitioning`(IFNULL(stated_text, IF(@build.states_partitioning, NULL, old_text)), new_columns)
      AS wanted,
    IFNULL(
      JSON_VALUE_ARRAY(@table_options, '$.clustering_column_list'),
      ARRAY(
        SELECT name
        FROM UNNEST(existing.clustering) AS name WITH OFFSET AS position
        WHERE
          @build.states_clustering IS NOT TRUE
          AND STRPOS(LOWER(TO_JSON_STRING(new_columns)), LOWER(FORMAT('"%s"', name))) > 0
        ORDER BY position
      )
    ) AS clustering,
    `{{ library }}.field_changes`(existing.columns, new_columns) AS changes
  FROM (
    SELECT
      * EXCEPT (ddl),
      JSON_VALUE(@table_options, '$.partition_expression') AS stated_text,
      REGEXP_EXTRACT(ddl, r'\nPARTITION BY ([^\n;]*)') AS old_text,
      REGEXP_CONTAINS(ddl, r'(?i)\n\s*require_partition_filter\s*=\s*true')
      OR JSON_VALUE(@table_options, '$.require_partition_filter') = 'true' AS requires_filter
    FROM described
  )
)
