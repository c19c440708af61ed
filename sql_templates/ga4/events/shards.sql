{# Read the best shard of each day. `wildcards` holds bqtools.ga4.shards.Wildcard. #}
{% import "ga4/macros.sql" as ga4 %}

{% macro _suffix(wildcard) -%}
{{ "CONCAT('%s', _TABLE_SUFFIX)" % wildcard.head if wildcard.head else "_TABLE_SUFFIX" }}
{%- endmacro %}

{% macro _between(wildcard, first, last, kinds=none) -%}
({% for kind in kinds or wildcard.kinds %}
{{ " OR " if not loop.first }}{{ ga4.shard_filter(kind, first, last, _suffix(wildcard)) | indent(4) }}
{%- endfor %})
{%- endmacro %}

{% macro _day(suffix) -%}
SAFE.PARSE_DATE('%Y%m%d', RIGHT({{ suffix }}, 8))
{%- endmacro %}

{# The caller's columns from the shards of `first` to `last`. `outside` leaves out start_date to end_date. #}
{% macro scan(wildcard, fields, first="start_date", last="end_date", outside=false) -%}
SELECT
  {{ _day("bqtools_shard") }} AS event_date,
  {{ ga4.export_type("bqtools_shard") }} AS export_type,
  {{ caller() | trim | indent(2) }}
FROM (
  SELECT {{ _suffix(wildcard) }} AS bqtools_shard, *
  FROM {{ wildcard.id | identifier }}
  WHERE start_date <= end_date
    AND {{ _between(wildcard, first, last) }}
{% if outside %}
    AND NOT {{ _between(wildcard, "start_date", "end_date") }}
{% endif %}
  -- No rows: this adds the columns that the wildcard's newest table lacks.
  FULL UNION ALL BY NAME
  SELECT {% for field in fields %}NULL AS {{ field.name }}{{ ", " if not loop.last }}{% endfor +%}
  FROM UNNEST([0]) AS nothing
  WHERE FALSE
)
{%- endmacro %}

{# The rows of `scanned` that no better shard covers: daily, then fresh, then intraday after the last fresh event. #}
{% macro best(scanned, wildcards, first="start_date", last="end_date") -%}
{% set kinds = wildcards | map(attribute="kinds") | sum(start=()) %}
SELECT scanned.*
FROM {{ scanned }} AS scanned
{% if kinds | length > 1 %}
{% for wildcard in wildcards %}
{% for kind in wildcard.kinds if kind == "daily" or (kind == "fresh" and "intraday" in kinds) %}
LEFT JOIN (
  SELECT {{ _day(_suffix(wildcard)) }} AS shard_date{{ ", MAX(event_timestamp) AS last_timestamp" if kind == "fresh" }}
  FROM {{ wildcard.id | identifier }}
  WHERE start_date <= end_date AND {{ _between(wildcard, first, last, [kind]) }}
  GROUP BY shard_date
) AS {{ kind }} ON scanned.event_date = {{ kind }}.shard_date
{% endfor %}
{% endfor %}
WHERE CASE
{% if "daily" in kinds %}
  WHEN daily.shard_date IS NOT NULL THEN scanned.export_type = 'daily'
{% endif %}
{% if "fresh" in kinds and "intraday" in kinds %}
  WHEN fresh.shard_date IS NOT NULL THEN scanned.export_type = 'fresh' OR scanned.event_timestamp > fresh.last_timestamp
{% endif %}
  ELSE TRUE
END
{% endif %}
{%- endmacro %}
