{# A lookup table with one row a key, so that joining it never multiplies events. #}
{% set keys = enrichment.join_key | map("identifier") | join(", ") %}
{% set columns = enrichment.columns | map("identifier") | join(", ") %}
{% set content = "TO_JSON_STRING(STRUCT(%s))" % columns %}
{{ enrichment.cte }} AS (
  SELECT {{ keys }}, {{ columns }}
  FROM {{ "(%s)" % exact_lookups[table] if table in exact_lookups else table | identifier }} AS bqtools_lookup
  WHERE {{ enrichment.join_key | map("identifier") | join(" IS NOT NULL AND ") }} IS NOT NULL
  {% if enrichment.dedupe %}
  QUALIFY ROW_NUMBER() OVER (PARTITION BY {{ keys }} ORDER BY {{ content }}) = 1
  {% else %}
  QUALIFY IF(
    MIN({{ content }}) OVER (PARTITION BY {{ keys }}) = MAX({{ content }}) OVER (PARTITION BY {{ keys }}),
    ROW_NUMBER() OVER (PARTITION BY {{ keys }}) = 1,
    ERROR(CONCAT(
      'Enrichment {{ enrichment.name }} has different rows for the key ', TO_JSON_STRING(STRUCT({{ keys }})),
      '. Make the key unique, or set dedupe: true.'
    ))
  )
  {% endif %}
),
