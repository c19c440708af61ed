{# Rebuild a bqtools.ga4.schema.Field by name. BigQuery assigns structs by position, and exports differ in order. #}
{% import "ga4/macros.sql" as ga4 %}

{% macro _scalar(field, value) -%}
{% set typed = "CAST(%s AS %s)" % (value, field.type) %}
{{ ga4.finite(typed) if field.money else typed }}
{%- endmacro %}

{% macro _array(field, array, members) -%}
ARRAY(
  SELECT AS STRUCT
    {{ members | indent(4) }}
  FROM UNNEST({{ array }}) AS {{ field.name }}_row WITH OFFSET AS {{ field.name }}_index
  ORDER BY {{ field.name }}_index
)
{%- endmacro %}

{% macro _members(field, value, only=none) -%}
{% for member in field.fields %}
{% if only and member.name not in only %}CAST(NULL AS {{ member.sql_type }})
{%- elif member.varies %}{{ from_json(member, "TO_JSON(%s)" % value, "$." ~ member.name) }}
{%- else %}{{ rebuilt(member, value ~ "." ~ member.name) }}
{%- endif %} AS {{ member.name }}{{ ",\n" if not loop.last }}
{%- endfor %}
{%- endmacro %}

{# With `only`, the other members of an array's elements are NULL, so they are not read. #}
{% macro rebuilt(field, value, only=none) -%}
{% if field.repeated %}
{{ _array(field, value, _members(field, field.name ~ "_row", only)) }}
{%- elif field.fields %}
IF({{ value }} IS NULL, NULL, STRUCT(
  {{ _members(field, value) | indent(2) }}
))
{%- else %}
{{ _scalar(field, value) }}
{%- endif %}
{%- endmacro %}

{% macro _json_members(field, json, path) -%}
{% for member in field.fields %}
{{ from_json(member, json, path ~ "." ~ member.name) }} AS {{ member.name }}{{ ",\n" if not loop.last }}
{%- endfor %}
{%- endmacro %}

{% macro from_json(field, json, path="$") -%}
{% if field.repeated %}
{{ _array(field, "JSON_QUERY_ARRAY(%s, '%s')" % (json, path), _json_members(field, field.name ~ "_row", "$")) }}
{%- elif field.fields %}
IF(JSON_TYPE({{ json if path == "$" else "JSON_QUERY(%s, '%s')" % (json, path) }}) = 'object', STRUCT(
  {{ _json_members(field, json, path) | indent(2) }}
), NULL)
{%- else %}
{% set text = "JSON_VALUE(%s, '%s')" % (json, path) %}
{{ text if field.type == "STRING" else _scalar(field, text) }}
{%- endif %}
{%- endmacro %}

{# A top-level column in a type that is the same for every export. One that varies stays JSON until `from_json`. #}
{% macro packed(field, only=none) -%}
{% if field.varies %}
IF({{ field.name }} IS NULL, NULL, TO_JSON({{ field.name }}))
{%- else %}
{{ rebuilt(field, field.name, only) }}
{%- endif %}
{%- endmacro %}
