{% include "files/steps.sql" %}


SELECT
{% for column, sql in columns.items() %}
  {{ sql }} AS {{ column | identifier }},
{% endfor %}
  problem AS bqtools_problem
FROM {{ steps[-1].name }}
