{# SQL that reads schemas and lists columns. These are macros, because a call of a function would be one more job. #}
{% import 'library/ids.sql' as ids %}
{% import 'library/metadata/result_cache.sql' as result_cache %}

{# The text of a query for a table's layout. Only its DDL tells how long a partition is. #}
{% macro table_query(id) -%}
FORMAT(
  r'''SELECT STRUCT(
    IFNULL(ARRAY_AGG(STRUCT(column_name AS name, data_type) ORDER BY ordinal_position), []) AS columns,
    MAX(IF(is_date_column, column_name, NULL)) AS date_column,
    MAX(IF(is_date_column, data_type, NULL)) AS date_type,
    IFNULL(
      ARRAY_AGG(
        IF(clustering_ordinal_position IS NULL, NULL, column_name) IGNORE NULLS ORDER BY clustering_ordinal_position
      ),
      []
    ) AS clustering,
    '' AS insert_names,
    '' AS insert_values
  )
  FROM (
    SELECT
      c.*,
      c.is_partitioning_column = 'YES' AND c.data_type IN ('DATE', 'DATETIME', 'TIMESTAMP')
        AND NOT REGEXP_CONTAINS(t.ddl, r'PARTITION BY \w+_TRUNC\([^,]+, ?(?:HOUR|MONTH|YEAR)\)') AS is_date_column
    FROM `%s`.INFORMATION_SCHEMA.COLUMNS AS c, `%s`.INFORMATION_SCHEMA.TABLES AS t
    WHERE c.table_name = %T AND t.table_name = %T AND c.is_hidden = 'NO'
  )''',
  {{ ids.dataset(id) }},
  {{ ids.dataset(id) }},
  {{ ids.name(id) }},
  {{ ids.name(id) }}
)
{%- endmacro %}

{# The text of a query for a table function's columns. No metadata has them, so it is probed over no dates, which reads
   nothing. One without arguments is kept from reading by a filter. #}
{% macro transform_query(library, id, is_dated=true) -%}
{% set call = "(DATE '1970-01-02', DATE '1970-01-01')" if is_dated else '() WHERE FALSE' %}
FORMAT(
  '''SELECT `{{ library }}.struct_fields`(row_type)
  FROM (SELECT TYPEOF((SELECT AS STRUCT * FROM `%s`{{ call }} LIMIT 0)) AS row_type)
  WHERE {{ result_cache.bypass }}''',
  {{ id }}
)
{%- endmacro %}

{# The text of a query for the fields of a table that have policy tags or data policies, or NULL. #}
{% macro protected_query(id) -%}
FORMAT(
  r'''SELECT STRING_AGG(c.field_path, ', ') FROM `%s`.INFORMATION_SCHEMA.COLUMN_FIELD_PATHS AS c
  WHERE c.table_name = %T AND REGEXP_CONTAINS(TO_JSON_STRING(c), r'"(?:policy_tags|data_policies)":\[[^\]]')''',
  {{ ids.dataset(id) }}, {{ ids.name(id) }}
)
{%- endmacro %}

{# A subquery for the names of all columns but one, each after a comma. #}
{% macro other_names(library, columns, left_out) -%}
(
  SELECT IFNULL(STRING_AGG(CONCAT(', ', `{{ library }}.quoted`(other.name)), '' ORDER BY position), '')
  FROM UNNEST({{ columns }}) AS other WITH OFFSET AS position
  WHERE LOWER(other.name) != LOWER({{ left_out }})
)
{%- endmacro %}
