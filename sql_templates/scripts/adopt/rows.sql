{# The old table, with the columns that are worked out from it. #}
SELECT
{% for name, sql in columns.items() %}
  {{ sql | indent(2) }}
    AS {{ name | identifier }}{{ "," if not loop.last }}
{% endfor %}
{% if exact %}
FROM ({{ exact }} WHERE {{ condition }}) AS bqtools_table
{%- else %}
FROM {{ table | identifier }} AS bqtools_table
WHERE {{ condition }}
{%- endif %}
