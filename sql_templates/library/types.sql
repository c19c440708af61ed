{# The types that routines hand to each other. BigQuery has no named types, so each is spelled out when rendered. #}

{# execution_options with the defaults filled in. Lists are arrays; a map stays JSON. #}
{% set assertions = 'ARRAY<STRUCT<function_id STRING, is_fatal BOOL>>' %}
{% set lists = {'assertions': assertions, 'additional_sources': 'ARRAY<STRING>', 'export_types': 'ARRAY<STRING>'} %}
{% set options -%}
STRUCT<
  {%- for rule in option_rules('execution_options') -%}
    {{ rule.key }} {{ lists.get(rule.key, rule.sql_type) }}{{ '' if loop.last else ', ' }}
  {%- endfor -%}
>
{%- endset %}

{# One call of run_flow, with the ids as the caller wrote them. #}
{% set run = 'STRUCT<run_id STRING, started_at TIMESTAMP, bytes_billed_before INT64, source_id STRING,'
  ~ ' transform_id STRING, destination_id STRING>' %}
{% set flow = 'STRUCT<source_id STRING, transform_id STRING, destination_id STRING, revision STRING,'
  ~ ' table_options JSON, options ' ~ options ~ '>' %}

{# What __TABLES__ says of the tables that exist. #}
{% set tables = 'ARRAY<STRUCT<id STRING, is_table BOOL, row_count INT64, created_at TIMESTAMP>>' %}
{% set routines = 'ARRAY<STRUCT<id STRING, routine_type STRING, revision STRING>>' %}

{# `source` is 0 for the flow's own source, else a fingerprint of the id. An input that vanished before `lost_before`
   is lost. A view or plain table has no versions. #}
{% set sources = 'ARRAY<STRUCT<source INT64, is_versioned BOOL, first_date DATE, last_date DATE, lost_before DATE,'
  ~ ' modified_at TIMESTAMP>>' %}

{# One shard or partition. `kind` is 0 for a partition, 1 daily, 2 fresh, 3 intraday. #}
{% set input_fields = 'source INT64, source_date DATE, kind INT64, version INT64' %}
{% set inputs = 'ARRAY<STRUCT<' ~ input_fields ~ '>>' %}
{% set source_dates = 'ARRAY<STRUCT<' ~ input_fields
  ~ ', modified_at TIMESTAMP, size_bytes INT64, is_streaming BOOL>>' %}
{% set max_dates = 15000 %}

{# What the state table holds about a date that was built. #}
{% set record = 'STRUCT<inputs ' ~ inputs ~ ', row_count INT64, built_at TIMESTAMP, recorded_at TIMESTAMP,'
  ~ ' revision STRING, is_stale BOOL>' %}
{% set built_dates = 'ARRAY<STRUCT<partition_date DATE, row_count INT64, built_at TIMESTAMP>>' %}

{% set verdicts = 'ARRAY<STRUCT<partition_date DATE, reason STRING, built_at TIMESTAMP>>' %}
{% set reasons = 'ARRAY<STRUCT<date DATE, reason STRING>>' %}
{% set batches = 'ARRAY<STRUCT<start_date DATE, end_date DATE, is_update BOOL>>' %}

{# The destination and its state, as one read saw them. #}
{% set survey = 'STRUCT<verdicts ' ~ verdicts ~ ', adopted ' ~ built_dates ~ ', failures ARRAY<STRING>,'
  ~ ' writer STRING, lower_bound DATE, has_failures BOOL, needs_partitions BOOL>' %}

{% set plan = 'STRUCT<reasons ' ~ reasons ~ ', batches ' ~ batches ~ ', held_dates ARRAY<DATE>,'
  ~ ' failing_dates ARRAY<DATE>, source_bytes INT64, refusal STRING, problems ARRAY<STRING>>' %}

{# `error` stopped the work; `failures` are assertions that kept single dates out. #}
{% set outcome = 'STRUCT<dates ARRAY<DATE>, rows_written INT64, warnings ARRAY<STRING>, failures ARRAY<STRING>,'
  ~ ' error STRING>' %}
{% set findings = 'ARRAY<STRUCT<partition_date DATE, is_fatal BOOL, message STRING>>' %}

{# `date_column` is NULL for a table that is not partitioned by day on a column. `insert_names` and `insert_values`
   continue an INSERT's column list and SELECT list after the date column, over a row called `bqtools_row`. #}
{% set columns = 'ARRAY<STRUCT<name STRING, data_type STRING>>' %}
{% set layout = 'STRUCT<columns ' ~ columns ~ ', date_column STRING, date_type STRING, clustering ARRAY<STRING>,'
  ~ ' insert_names STRING, insert_values STRING>' %}
{% set changes = 'ARRAY<STRUCT<path STRING, kind STRING, old_type STRING, new_type STRING, is_moved BOOL>>' %}
{% set option_values = 'ARRAY<STRUCT<name STRING, value STRING>>' %}

{# With a `seen_writer`, the lock is lost if anyone else has written since. One that `waits` tries again. #}
{% set lock = 'STRUCT<state_id STRING, run_id STRING, seen_writer STRING, waits BOOL, sets_lower_bound BOOL,'
  ~ ' lower_bound DATE>' %}

{% set ranges = 'ARRAY<STRUCT<start_date DATE, end_date DATE>>' %}
