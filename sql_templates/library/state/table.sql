{# The state table. docs/state.md describes its columns. #}
{% import 'library/ids.sql' as ids with context %}
{% import 'library/types.sql' as types with context %}

{% set record_columns = {
  'built_from': 'ARRAY<' ~ types.recorded_input ~ '>', 'row_count': 'INT64', 'found_rows': 'INT64',
  'built_at': 'TIMESTAMP', 'recorded_at': 'TIMESTAMP', 'revision': 'STRING', 'is_stale': 'BOOL',
  'stale_reason': 'STRING', 'has_missed_change': 'BOOL', 'failure': 'STRING', 'failure_key': 'STRING',
  'built_with': types.built_with, 'follows_changes': 'BOOL', 'rebuild_status': 'STRING', 'rebuild_key': 'INT64',
  'lacking_columns': 'ARRAY<STRING>', 'is_filling': 'BOOL'
} %}
{% set fact_columns = {
  'source_id': 'STRING', 'source_options': 'STRING', 'sources_key': 'STRING', 'lower_bound': 'DATE',
  'table_created_at': 'TIMESTAMP', 'table_modified_at': 'TIMESTAMP', 'expiry_seconds': 'INT64',
  'contents': types.contents, 'spending': types.spending
} %}
{# `inputs` is the `built_from` of format 1. It stays, so that a run of that format can finish during an upgrade. #}
{% set columns = dict(
  partition_date='DATE', format_version='INT64', writer='STRING', lease_expires_at='TIMESTAMP',
  inputs='ARRAY<STRUCT<source INT64, source_date DATE, kind INT64, version INT64>>',
  **dict(record_columns, **fact_columns)
) %}

{# A query for the contents of a new state table, which are its lock row alone, with `more` columns. #}
{% macro lock_row(more={}) -%}
{% set values = {'format_version': stored_format, 'writer': "'nobody'"} %}
SELECT
{%- for name, type in dict(columns, **more).items() %}
 CAST({{ values.get(name, '[]' if type.startswith('ARRAY') else 'NULL') }} AS {{ type }}) AS {{ name }}
{{- '' if loop.last else ',' }}
{%- endfor %}
{%- endmacro %}

{# SQL that gives a query for a table of any format, with the columns that it lacks as NULL. One that was created in
   format 1 may have its dataset's collation, which functions refuse. #}
{% macro any_format(id, more={}) -%}
{% set exact %}{% for name, type in columns.items() if type == 'STRING' %}
{{- ', ' if not loop.first }}COLLATE({{ name }}, '') AS {{ name }}{% endfor %}{% endset %}
{% set rows = 'SELECT * FROM `%s` FULL UNION ALL BY NAME SELECT * FROM (' ~ lock_row(more) ~ ') WHERE FALSE' %}
FORMAT("SELECT * REPLACE ({{ exact }}) FROM ({{ rows }})", {{ id }})
{%- endmacro %}

{# SQL that gives a query for the state of a table, which is that of a new one if it has no state table. #}
{% macro query(table_id, has_state, more={}) -%}
IF({{ has_state }}, {{ any_format(ids.own_table(table_id, 'state'), more) }}, "{{ lock_row(more) }}")
{%- endmacro %}

{# The end of a MERGE that writes whole records from `record` into `kept`. #}
{% macro merge_clauses(inputs='[]') -%}
ON kept.partition_date = record.partition_date
WHEN MATCHED THEN UPDATE SET inputs = {{ inputs }}
{%- for name in record_columns %}, {{ name }} = record.{{ name }}{% endfor %}

WHEN NOT MATCHED THEN INSERT (partition_date, inputs, {{ record_columns | join(', ') }})
VALUES (record.partition_date, {{ inputs }}{% for name in record_columns %}, record.{{ name }}{% endfor %})
{%- endmacro %}

{# The marks of a run, for `note_dates`. #}
{% macro marks(due='[]', halved='[]', drained='[]', rebuild_status='NULL') -%}
{{ types.marks }}(
  {{- [due, halved, drained, rebuild_status] | join(', ') -}}
)
{%- endmacro %}

{# The clauses of an ALTER TABLE that adds whichever of some columns are missing, whatever the default collation. #}
{% macro added_columns(wanted) -%}
{% set clauses = wanted.items() | map('join', ' ') | join(', ADD COLUMN IF NOT EXISTS ') %}
ADD COLUMN IF NOT EXISTS {{ clauses | replace('STRING', 'STRING COLLATE ""') }}
{%- endmacro %}

{# The options of a table that bqtools keeps. BigQuery skips a NULL expiry in CREATE, so only a far one overrides the
   dataset's default. #}
{% macro own_options(description, format=stored_format, more=none) -%}
FORMAT(
  "OPTIONS (description = %T, labels = [('bqtools_format', '{{ format }}')], %s)",
  {{ description }}, "expiration_timestamp = TIMESTAMP '9999-01-01'{{ ', ' ~ more if more else '' }}"
)
{%- endmacro %}
