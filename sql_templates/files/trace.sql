{# For each step and each of its problems (or none): the count and the first events. Each branch names its CTE once. #}
{% include "files/steps.sql" %}

{% for step in steps %}

{{ "UNION ALL" if not loop.first }}
SELECT
  {{ loop.index0 }} AS step,
  message,
  events,
  place,
  TO_JSON_STRING(problem) AS problem,
  TO_JSON_STRING(STRUCT(
{% for sql in step.columns.values() %}
    {{ sql }} AS c{{ loop.index }}{{ "," if not loop.last }}
{% endfor %}
  )) AS fields
FROM (
  SELECT message, events, place, sample.*
  FROM (
    SELECT
      JSON_VALUE(problem, '$.message') AS message,
      COUNT(*) AS events,
      ARRAY_AGG(event ORDER BY {{ step.order | join(", ") }} LIMIT {{ limit }}) AS samples
    FROM {{ step.name }} AS event
    GROUP BY message
  )
  CROSS JOIN UNNEST(samples) AS sample WITH OFFSET AS place
)
{% endfor %}
