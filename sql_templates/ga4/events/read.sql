{# The export in today's shape. Days outside the range give only the columns that sessions need. #}
{% import "ga4/events/fields.sql" as fields %}
{% import "ga4/events/shards.sql" as shards %}
{% set first = "DATE_SUB(start_date, INTERVAL %d DAY)" % model.lookback_days %}
{% set last = "DATE_ADD(end_date, INTERVAL %d DAY)" % model.buffer_days %}
{% set whole_buffer = model.steps_use("event_data") %}
scanned_events AS (
{% for wildcard in wildcards %}
{% if not loop.first %}
  FULL UNION ALL BY NAME
{% endif %}
{% filter indent(2, true) %}
{% call shards.scan(wildcard, session_fields + detail_fields, *([first, last] if whole_buffer else [])) %}
{% for field in session_fields + detail_fields %}
{{ fields.packed(field) }} AS {{ field.name }}{{ "," if not loop.last }}
{% endfor %}
{% endcall +%}
{% if model.lookback_days and not whole_buffer %}
FULL UNION ALL BY NAME
{% call shards.scan(wildcard, session_fields, first, last, outside=true) %}
{% if model.item_list_attribution and "items" in detail_fields | map(attribute="name") %}
{{ fields.packed(export["items"], ("item_id", "item_list_id", "item_list_name", "item_list_index")) }} AS items,
{% endif %}
{% for field in session_fields %}
{{ fields.packed(field) }} AS {{ field.name }}{{ "," if not loop.last }}
{% endfor %}
{% endcall +%}
{% endif %}
{% endfilter %}
{% endfor %}
),

best_events AS (
  {{ shards.best("scanned_events", wildcards, first, last) | trim | indent(2) }}
),
