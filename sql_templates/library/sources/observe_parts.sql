{# The query that observes a flow's sources repeats these parts for each source. The flow is handed down through many
   calls, each of which copies it, so it holds the query with a mark in place of each part. #}
{% import 'library/state/table.sql' as state with context %}
{% set steps = [
  'sources/steps/sharded', 'sources/steps/partitioned', 'metadata/steps/shards', 'metadata/steps/partitions'
] %}

{% macro replaced(sql, puts_marks) -%}
{{ 'REPLACE(' * (steps | length + 1) }}{{ sql }}
{%- for step in steps + [none] %}
{% set part -%}
{% if step %}r"""{% include 'library/' ~ step ~ '.sql' %}"""{% else %}"{{ state.lock_row() }}"{% endif %}
{%- endset %}
{% set mark = "'<part %d>'" % loop.index %}
, {{ part if puts_marks else mark }}, {{ mark if puts_marks else part }})
{%- endfor %}
{%- endmacro %}

{% macro shortened(sql) %}{{ replaced(sql, true) }}{% endmacro %}

{% macro in_full(sql) %}{{ replaced(sql, false) }}{% endmacro %}
