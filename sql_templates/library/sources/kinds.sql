{# The kinds of input: those of shard, best first, and then a partition. #}
{% set names = (shard_infixes | list) + ['partition'] %}

{# A number that is lower for a better kind, and NULL for none. #}
{% macro rank(kind) -%}
STRPOS('{{ names | join(" ") }}', {{ kind }})
{%- endmacro %}
