{# The messages of the findings of some levels, as an array. Only the caller gets them with their details. #}
{% macro of(findings, levels, details) -%}
ARRAY(
  SELECT {{ "ARRAY_TO_STRING([f.message, f.detail], ' ')" if details else 'f.message' }}
  FROM UNNEST({{ findings }}) AS f WITH OFFSET AS position
  WHERE f.level IN ({{ levels | map('literal') | join(', ') | replace('"', "'") }})
  ORDER BY position
)
{%- endmacro %}

{% set warning_levels = ['warning', 'decision'] %}

{# The dates of the findings with some codes, as an array. #}
{% macro dates(findings, codes) -%}
ARRAY(
  SELECT DISTINCT one_date
  FROM UNNEST({{ findings }}) AS f, UNNEST(f.dates) AS one_date
  WHERE f.code IN ({{ codes | map('literal') | join(', ') | replace('"', "'") }})
  ORDER BY one_date
)
{%- endmacro %}

{% set held_codes = ['held', 'in_doubt', 'history_gone', 'source_shrank', 'lookup_shrank'] %}
