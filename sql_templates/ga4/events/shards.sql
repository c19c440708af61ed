{# How the transform and its assertion read the export. bqtools/ga4/events/shards.py makes the arguments. #}

{% macro shard_date(suffix) -%}
SAFE.PARSE_DATE('%Y%m%d', RIGHT({{ suffix }}, 8))
{%- endmacro %}

{# The rows of some shards, each with its shard's suffix as bqtools_shard. #}
{% macro shard_rows(shards, may_lack) -%}
(
  SELECT {{ shards.suffix }} AS bqtools_shard, *
  FROM {{ shards.wildcard | identifier }}
  WHERE start_date <= end_date
    AND {{ shards.wanted | indent(4) }}
  {% if shards.unwanted %}
    AND NOT {{ shards.unwanted | indent(4) }}
  {% endif %}
  -- No rows: this adds the columns that the wildcard's newest table lacks.
  FULL UNION ALL BY NAME
  SELECT {% for name in may_lack %}NULL AS {{ name }}{{ ", " if not loop.last }}{% endfor +%}
  FROM UNNEST([0]) AS nothing
  WHERE FALSE
)
{%- endmacro %}

{# The rows of scanned_events that no better shard covers: daily, then fresh, then intraday after fresh's last event. #}
{% macro best_rows(better) -%}
SELECT scanned.*
FROM scanned_events AS scanned
{% if better.daily %}
LEFT JOIN (
  SELECT {{ shard_date(better.daily.suffix) }} AS shard_date
  FROM {{ better.daily.wildcard | identifier }}
  WHERE start_date <= end_date AND {{ better.daily.wanted | indent(4) }}
  GROUP BY shard_date
) AS daily ON scanned.event_date = daily.shard_date
{% endif %}
{% if better.fresh %}
LEFT JOIN (
  SELECT {{ shard_date(better.fresh.suffix) }} AS shard_date, MAX(event_timestamp) AS last_timestamp
  FROM {{ better.fresh.wildcard | identifier }}
  WHERE start_date <= end_date AND {{ better.fresh.wanted | indent(4) }}
  GROUP BY shard_date
) AS fresh ON scanned.event_date = fresh.shard_date
{% endif %}
{% if better.daily or better.fresh %}
WHERE CASE
  {% if better.daily %}
  WHEN daily.shard_date IS NOT NULL THEN scanned.export_type = 'daily'
  {% endif %}
  {% if better.fresh %}
  WHEN fresh.shard_date IS NOT NULL THEN scanned.export_type = 'fresh' OR scanned.event_timestamp > fresh.last_timestamp
  {% endif %}
  ELSE TRUE
END
{% endif %}
{%- endmacro %}
