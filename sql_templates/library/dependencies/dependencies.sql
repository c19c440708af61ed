{# SQL for the dependencies of a flow. These are macros, because a call of a function would be one more job. #}
{% import 'library/types.sql' as types with context %}

{# The transform, as an array of one dependency. #}
{% macro of_transform(transform) -%}
[STRUCT(
  0 AS dependency, {{ transform }}.id, 'transform' AS kind, {{ transform }}.code.content, {{ transform }}.code.names,
  0 AS version, TRUE AS is_versioned, CAST(NULL AS INT64) AS row_count, 0 AS size_bytes,
  CAST(NULL AS TIMESTAMP) AS modified_at
)]
{%- endmacro %}

{# The text of an expression for the lookups and views as they are now. It takes `@options`. #}
{% macro of_tables_sql(tables_sql) -%}
FORMAT('`{{ library }}.table_dependencies`(@options.lookups, @options.definitions.views, %s)', {{ tables_sql }})
{%- endmacro %}

{# A query for the `id` of each watched lookup, of the tables behind it, and of each view. #}
{% macro table_ids(lookups, views) -%}
SELECT table_id AS id
FROM UNNEST({{ lookups }}) AS l, UNNEST(ARRAY_CONCAT([l.id], l.reads)) AS table_id
WHERE l.on_change IS DISTINCT FROM 'keep'
UNION ALL
SELECT id FROM UNNEST({{ views }}) AS id
{%- endmacro %}

{# Whether the code of a transform, view or function is another than the last deploy saw. #}
{% macro is_edited(id, content, options) -%}
IFNULL(JSON_VALUE({{ options }}.definitions.hashes[{{ id }}]) != FORMAT('%015x', {{ content }}), FALSE)
{%- endmacro %}

{% macro no_tables() -%}
'CAST(NULL AS {{ types.tables }})'
{%- endmacro %}

{% macro nothing() -%}
'{{ types.dependencies }}[]'
{%- endmacro %}
