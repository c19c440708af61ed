{# The CTEs of a list of actions: the landed events, and then one for each action. #}
{% macro select(layers, source) %}
{% set layer = layers[-1] %}
SELECT
{% if layer.replace %}
  * REPLACE (
{% for column, sql in layer.replace.items() %}
    {{ sql }} AS {{ column }}{{ "," if not loop.last }}
{% endfor %}
  ){{ "," if layer.add }}
{% else %}
  {{ "_events." if layer.join }}*{{ "," if layer.add }}
{% endif %}
{% for column, sql in layer.add.items() %}
  {{ sql }} AS {{ column }}{{ "," if not loop.last }}
{% endfor %}
{% if layers | length == 1 %}
FROM {{ source }}{{ " AS _events" if layer.join }}
{% else %}
FROM (
  {{ select(layers[:-1], source) | indent(2) }}){{ " AS _events" if layer.join }}
{% endif %}
{% if layer.join %}
{{ layer.join }}
{% endif %}
{% if layer.where %}
WHERE {{ layer.where }}
{% endif %}
{% endmacro %}
WITH landed AS (
  SELECT
    *,
    IF(data IS NULL, {{ unreadable }}, NULL) AS problem
  FROM (
    SELECT file_date, object_name, position, `{{ library }}.files_json_parse`(raw.data) AS data
    FROM {{ source | identifier }} AS raw
    WHERE file_date BETWEEN {{ start_date }} AND {{ end_date }}
{% if prefix | default(none) %}
      AND STARTS_WITH(object_name, {{ prefix | literal }})
{% endif %}
  )
)
{%- for step in steps[1:] %},

{{ step.name }} AS (
  {{ select(step.layers, steps[loop.index0].name) | indent(2) }})
{%- endfor %}
