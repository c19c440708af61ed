{# The guard for a transform that does not prune. A run stops after a batch that read many times what was planned, and
   leaves that on the lock row, so that the next runs do not pay again. #}

{# A plan counts as this many bytes at least, so that small reads never stop a run. #}
{% set least_bytes = 100000000 %}

{# What a batch's INSERT read, beside what metadata says of its windows, of the watched lookups, and of all its
   sources. Each of its `calls` of the transform may read every lookup. #}
{% set reading = 'STRUCT<read_bytes INT64, window_bytes INT64, lookup_bytes INT64, source_bytes INT64, calls INT64>' %}

{# The column of the state, which the first overrun adds. #}
{% set columns = {'overrun': 'STRUCT<stopped_at TIMESTAMP, definition INT64, times FLOAT64, message STRING>'} %}

{% macro planned_bytes(reading) -%}
({{ reading }}.window_bytes + {{ reading }}.calls * {{ reading }}.lookup_bytes)
{%- endmacro %}

{# How many times its plan a batch read. Not to prune costs the whole sources, so more than that has another cause, such
   as a large table that the flow does not list. #}
{% macro times(reading) -%}
LEAST({{ reading }}.read_bytes, {{ reading }}.source_bytes + {{ reading }}.calls * {{ reading }}.lookup_bytes)
/ GREATEST({{ planned_bytes(reading) }}, {{ least_bytes }})
{%- endmacro %}

{# A hash of all that decides what a batch reads and what is planned for it. #}
{% macro definition(flow, built_with) -%}
FARM_FINGERPRINT(TO_JSON_STRING(STRUCT(
  {{ flow }}.source_id, {{ flow }}.options.additional_sources, {{ flow }}.options.lookback_days,
  {{ flow }}.options.lookahead_days, {{ flow }}.options.wider_windows, {{ flow }}.options.previous_days,
  {{ flow }}.options.lookups,
  (
    SELECT BIT_XOR(built.content)
    FROM UNNEST({{ built_with }}) AS built, UNNEST({{ flow }}.dependencies) AS named
    WHERE built.dependency = named.dependency AND named.kind != 'lookup'
  ) AS code
)))
{%- endmacro %}

{% macro finding(message) -%}
STRUCT(
  'overrun' AS code, 'error' AS level, ARRAY<DATE>[] AS dates, {{ message }} AS message, CAST(NULL AS STRING) AS detail
)
{%- endmacro %}
