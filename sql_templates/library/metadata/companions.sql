{% import 'library/ids.sql' as ids with context %}

{# The tables that exist only during a swap. #}
{% macro of_swap(id) -%}
{{ ids.own_table(id, 'new') }}, {{ ids.own_table(id, 'old') }}, {{ ids.own_table(id, 'staged') }}
{%- endmacro %}

{# An array of a destination and every table that bqtools may keep beside it. #}
{% macro of(id) -%}
[{{ id }}, {{ ids.own_table(id, 'state') }}, {{ ids.own_table(id, 'keys') }}, {{ ids.run_log(id) }}, {{ of_swap(id) }}]
{%- endmacro %}
