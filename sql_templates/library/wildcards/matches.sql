{# Which wildcards belong to a sharded source, and which tables they match. Each macro takes SQL and gives SQL. #}
{% import 'library/ids.sql' as ids %}
{% import 'library/metadata/result_cache.sql' as result_cache %}

{# A name as SQL has it, with the project that it may leave out. #}
{% macro full_name(name, project) -%}
IF(REGEXP_CONTAINS({{ name }}, r'^[^.]*\.[^.]*$'), CONCAT({{ project }}, '.', {{ name }}), {{ name }})
{%- endmacro %}

{# Whether an id is that of a wildcard over all or some shards of a source, such as `events_*` or `events_fresh_2*`. #}
{% macro is_wildcard_of(id, source_id) -%}
STARTS_WITH({{ id }}, {{ source_id }})
AND REGEXP_CONTAINS(
  SUBSTR({{ id }}, LENGTH({{ source_id }}) + 1), r'^(?:{{ shard_infixes.values() | join("|") }})\d{0,7}\*$'
)
{%- endmacro %}

{# The text that opens a query with the step `matched`. It takes `@first_date`, `@last_date` and `@export_types`. #}
{% macro matched_tables(source_id) -%}
CONCAT(
  FORMAT(
    'WITH listed AS (SELECT *, %T AS prefix FROM `%s.__TABLES__` WHERE {{ result_cache.bypass }}),\n',
    {{ ids.name(source_id) }}, {{ ids.dataset(source_id) }}
  ),
  r"""shards AS ({% include 'library/metadata/steps/shards.sql' %}),
matched AS ({% include 'library/wildcards/steps/matched.sql' %})"""
)
{%- endmacro %}


{% macro project(id) -%}
REGEXP_EXTRACT({{ id }}, r'^(.*)\.[^.]*\.[^.]*$')
{%- endmacro %}
