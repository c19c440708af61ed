{# The types of `run_flows`. docs/state.md describes the watch, which is stored. #}
{% import 'library/types.sql' as types with context %}
{% import 'library/whole/types.sql' as whole with context %}

{# The most that one call takes, so that its variables and its look stay within BigQuery's limits. #}
{% set max_flows = 200 %}

{# One entry of the list. `entry_hash` covers all of it. #}
{% set call = 'STRUCT<name STRING, kind STRING, source_id STRING, transform_id STRING, destination_id STRING,'
  ~ ' execution JSON, table_options JSON, exports ARRAY<STRUCT<url STRING, file_format STRING>>, entry_hash INT64>' %}
{% set calls = 'ARRAY<' ~ call ~ '>' %}

{# What a run looked at, a line for each: a way to look, a space and an id. If the run found nothing to do, so will any
   other before `idle_until` that sees the same there. The rest is what it logged. #}
{% set watch_fields = {
  'watched': 'STRING', 'idle_until': 'TIMESTAMP', 'source_id': 'STRING', 'transform_id': 'STRING',
  'revision': 'STRING', 'held_date_count': 'INT64', 'warnings': 'ARRAY<STRING>', 'findings': types.listed_findings
} %}
{% set watch = whole.type_of(watch_fields) %}

{# A flow's last watch, with the fingerprint that the watched things had just before that run. #}
{% set records = 'ARRAY<STRUCT<destination_id STRING, entry_hash INT64, fingerprint INT64, watch ' ~ watch ~ '>>' %}

{# A number for each line of a watch, which moves when the thing changes. #}
{% set versions = 'ARRAY<STRUCT<item STRING, version INT64>>' %}

{# The `fingerprint` now of what a flow watched last time, or NULL if that cannot be had. It `is_idle` if the record
   says so of this fingerprint. `readers` are the positions of the later flows that watch its table. #}
{% set look = 'STRUCT<watched_hash INT64, fingerprint INT64, is_idle BOOL, readers ARRAY<INT64>>' %}
{% set looks = 'ARRAY<' ~ look ~ '>' %}

{# Whether an id stands for a table: it is that table's, or it ends in `_` and is a prefix of it. #}
{% macro covers(id, table_id) -%}
({{ table_id }} = {{ id }} OR (ENDS_WITH({{ id }}, '_') AND STARTS_WITH({{ table_id }}, {{ id }})))
{%- endmacro %}
