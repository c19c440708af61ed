{# The export, from each date's best shard. Days outside the range give only the columns that sessions need. #}
{% import "ga4/macros.sql" as ga4 %}
{% from "ga4/events/shards.sql" import best_rows, shard_date, shard_rows %}
scanned_events AS (
  {% for scan in scans %}
  {% if not loop.first %}
  FULL UNION ALL BY NAME
  {% endif %}
  SELECT
    {{ shard_date("bqtools_shard") }} AS event_date,
    {{ ga4.export_type("bqtools_shard") }} AS export_type,
    {% for name, sql in scan.columns.items() %}
    {{ sql | indent(4) }} AS {{ name }}{{ "," if not loop.last }}
    {% endfor %}
  FROM {{ shard_rows(scan.shards, scan.may_lack) | indent(2) }}
  {% endfor %}
),

best_events AS (
  {{ best_rows(better) | trim | indent(2) }}
),
