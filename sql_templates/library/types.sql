{# The types that routines hand to each other. BigQuery has no named types, so each is spelled out when rendered.

   A variable holds 1 MiB, of which a value takes 16 bytes and a struct 72 more. So what grows with a table's history
   is an array of dates, or is packed into text. #}
{% set max_dates = 15000 %}
{% set max_batches = 1000 %}
{% set max_sources = 100 %}
{# Reading a lookup, or checking a date against it, is too cheap to count below this many bytes. #}
{% set small_bytes = 1000000000 %}

{# execution_options with the defaults filled in. Lists are arrays; a map stays JSON. `allow_history_loss` lists the
   sources that it covers, or holds `*` for all. `on_transform_change` and a lookup's `on_change` are NULL unless they
   were given, since to ask for `rebuild` means more than the default does. #}
{% set assertions = 'ARRAY<STRUCT<function_id STRING, is_fatal BOOL>>' %}
{% set lookups = 'ARRAY<STRUCT<id STRING, on_change STRING, key ARRAY<STRING>, columns ARRAY<STRING>,'
  ~ ' fills ARRAY<STRING>, reads ARRAY<STRING>, days INT64>>' %}
{% set definitions = 'STRUCT<views ARRAY<STRING>, functions ARRAY<STRING>, names ARRAY<STRING>,'
  ~ ' hashes JSON>' %}
{% set windows = 'ARRAY<STRUCT<id STRING, lookback_days INT64, lookahead_days INT64>>' %}
{% set lists = {
  'assertions': assertions, 'additional_sources': 'ARRAY<STRING>', 'export_types': 'ARRAY<STRING>',
  'allow_history_loss': 'ARRAY<STRING>', 'lookups': lookups, 'definitions': definitions, 'wider_windows': windows,
  'caveats': 'ARRAY<STRING>'
} %}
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

{# What __TABLES__ says of the tables that exist. #}
{% set tables = 'ARRAY<STRUCT<id STRING, is_table BOOL, row_count INT64, size_bytes INT64, created_at TIMESTAMP,'
  ~ ' modified_at TIMESTAMP>>' %}

{# A flow's own source comes first, and its `source` is 0; for the others that is a fingerprint of the id. If a flow
   builds the source, `vouches_since` is when the record of that flow began. #}
{% set sources = 'ARRAY<STRUCT<id STRING, source INT64, is_sharded BOOL, is_table BOOL, row_count INT64,'
  ~ ' created_at TIMESTAMP, vouches_since TIMESTAMP, may_lose BOOL>>' %}

{# The SQL of a routine or view: a hash that ignores comments and white space, the qualified names in it, and its
   words, in lower case between backticks. They start with `*` if it selects all columns of something. #}
{% set code = 'STRUCT<content INT64, names ARRAY<STRING>, words STRING>' %}
{% set functions = 'ARRAY<STRUCT<id STRING, code ' ~ code ~ ', signature INT64, modified_at TIMESTAMP>>' %}

{# A table function, and the options that it carries. #}
{% set transform = 'STRUCT<id STRING, revision STRING, body_length INT64, code ' ~ code ~ ', execution_options JSON,'
  ~ ' table_options JSON>' %}

{# What every date of a flow depends on: of the `kind` transform, function, view or lookup. `dependency` is 0 for the
   transform, and otherwise a fingerprint of the id. Only a routine's `content` is known at once, and a function's
   `version` is a hash of its signature. For the others, free metadata gives a `version` that moves when they are
   touched, unless they are not `is_versioned`. #}
{% set dependency = 'STRUCT<dependency INT64, id STRING, kind STRING, content INT64, names ARRAY<STRING>,'
  ~ ' version INT64, is_versioned BOOL, row_count INT64, size_bytes INT64, modified_at TIMESTAMP>' %}
{% set dependencies = 'ARRAY<' ~ dependency ~ '>' %}

{# What a lookup or view held when it had some version, and the most rows that it has had since the last decision. #}
{% set contents = 'ARRAY<STRUCT<dependency INT64, version INT64, content INT64, row_count INT64, most_rows INT64,'
  ~ ' names ARRAY<STRING>, compared_at TIMESTAMP>>' %}
{# The same as this run has found it, at a price of `bytes`. A lookup with a key also tells which dates hold a key that
   has changed since its `previous` content: `changed_dates` packs them as days since 1970. #}
{% set comparison = 'STRUCT<dependency INT64, content INT64, row_count INT64, names ARRAY<STRING>, bytes INT64,'
  ~ ' previous INT64, changed_dates STRING>' %}
{# The dependencies as a date's record has them. A `content` of 0 stands for one that nobody knows. #}
{% set built_with = 'ARRAY<STRUCT<dependency INT64, content INT64, row_count INT64>>' %}
{# What was taken from `max_rebuild_gb` in the last 24 hours. #}
{% set spending = 'ARRAY<STRUCT<spent_at TIMESTAMP, bytes INT64>>' %}

{% set flow = 'STRUCT<source_id STRING, transform_id STRING, destination_id STRING, revision STRING,'
  ~ ' transform_length INT64, table_options JSON, options ' ~ options ~ ', sources ' ~ sources
  ~ ', observe_sql STRING, words STRING, dependencies ' ~ dependencies ~ ', lookup_tables_sql STRING>' %}

{# The destination and its companions, by free metadata. `created_at` is NULL if it does not exist. #}
{% set destination = 'STRUCT<created_at TIMESTAMP, modified_at TIMESTAMP, row_count INT64, size_bytes INT64,'
  ~ ' has_state BOOL, has_log BOOL, has_keys BOOL, is_swapping BOOL>' %}

{# The sources at one moment. `inputs` packs every shard and partition; `source_days` unpacks it. The survey adds
   the `comparisons` that it has made, and what a date that is built now is `built_with`. #}
{% set source_facts = 'ARRAY<STRUCT<source INT64, is_versioned BOOL, is_utc BOOL, modified_at TIMESTAMP,'
  ~ ' undated_rows INT64, lookback_days INT64, lookahead_days INT64>>' %}
{% set observation = 'STRUCT<inputs BYTES, sources ' ~ source_facts ~ ', problem STRING, comparisons ARRAY<'
  ~ comparison ~ '>, built_with ' ~ built_with ~ '>' %}

{# A closer look at the destination, which is billed; NULL if the state is taken at its word. `partitions` packs the
   date, rows and time of each. With `is_adoption` those times count even beside a state. #}
{% set inspection = 'STRUCT<partitions STRING, first_date DATE, created_at TIMESTAMP, modified_at TIMESTAMP,'
  ~ ' expiry_seconds INT64, definitions STRING, writer STRING, is_adoption BOOL>' %}

{# An input as a date's record has it. docs/state.md describes the fields. #}
{% set recorded_input = 'STRUCT<source INT64, source_date DATE, kind STRING, version INT64, row_count INT64,'
  ~ ' days INT64, hours INT64, loss STRING, fewest_rows INT64, seen_version INT64, seen_rows INT64>' %}
{# The same input now. If it is absent, its kind is NULL and its numbers are 0. #}
{% set current_input = 'STRUCT<kind STRING, version INT64, row_count INT64, hours INT64, is_streaming BOOL,'
  ~ ' upstream_says STRING>' %}

{# What a run leaves on the lock row for the next. #}
{% set flow_facts = 'STRUCT<source_id STRING, source_options STRING, sources_key STRING, lower_bound DATE,'
  ~ ' table_created_at TIMESTAMP, table_modified_at TIMESTAMP, expiry_seconds INT64, contents ' ~ contents
  ~ ', spending ' ~ spending ~ '>' %}

{# What a run notes beside the survey's own findings: dates that stay `due` until they are built, those whose rebuild
   would have left them `halved` by their source or `drained` by a lookup, and the `rebuild_status` of the dates
   that ask for the budget. #}
{% set marks = 'STRUCT<due ARRAY<DATE>, halved ARRAY<DATE>, drained ARRAY<DATE>, rebuild_status STRING>' %}

{# With a `seen_writer`, the lock is lost if anyone else has written since. One that `waits` tries again. #}
{% set lock = 'STRUCT<state_id STRING, run_id STRING, seen_writer STRING, waits BOOL, lease_minutes INT64, facts '
  ~ flow_facts ~ '>' %}

{# Something that the caller should know. `level` is note, warning, decision or error. `detail` may quote a row, so it
   goes to the caller alone. #}
{% set finding = 'STRUCT<code STRING, level STRING, dates ARRAY<DATE>, message STRING, detail STRING>' %}
{% set findings = 'ARRAY<' ~ finding ~ '>' %}
{% set ranges = 'ARRAY<STRUCT<start_date DATE, end_date DATE>>' %}
{% set listed_findings = 'ARRAY<STRUCT<code STRING, level STRING, message STRING, ranges ' ~ ranges ~ '>>' %}
{% set reasons = 'ARRAY<STRUCT<date DATE, reason STRING>>' %}

{# Dates that share a transaction. While `probes_left` is set, they have failed together and are tried one by one.
   With a `lookup_risk`, their values must be checked; survey/steps/date_rebuilds.sql has the kinds. #}
{% set batch = 'STRUCT<dates ARRAY<DATE>, is_update BOOL, replaces_rows BOOL, lookup_risk STRING, probes_left INT64>' %}
{% set batches = 'ARRAY<' ~ batch ~ '>' %}
{% set batch_sql = 'STRUCT<ranges ' ~ ranges ~ ', condition STRING, insert_sql STRING, count_sql STRING>' %}
{% set next_step = 'STRUCT<findings ' ~ findings ~ ', batches ' ~ batches ~ ', must_stop BOOL,'
  ~ ' has_failed_dates BOOL, halved_dates ARRAY<DATE>, drained_dates ARRAY<DATE>>' %}
{% set row_counts = 'ARRAY<STRUCT<partition_date DATE, row_count INT64>>' %}

{# The `dates` to build. The `guarded` among them have rows that a rebuild must not halve. `history` is every date
   whose rows are held, in the run's range or not. `touched` are the dependencies that must be compared before the plan
   can stand. text/day_lists.sql packs the `days` of a reason, and `guarded`. #}
{% set plan = 'STRUCT<dates ARRAY<DATE>, reasons ARRAY<STRUCT<reason STRING, days STRING>>, batches ' ~ batches
  ~ ', guarded STRING, history ARRAY<DATE>, source_bytes INT64, findings ' ~ findings
  ~ ', is_refused BOOL, rebuild_status STRING, touched ARRAY<INT64>, built_with ' ~ built_with
  ~ ', needs_notes BOOL,'
  ~ ' needs_inspection BOOL, writer STRING, format_version INT64, is_damaged BOOL, facts ' ~ flow_facts ~ '>' %}

{# What one transaction, or all of a run's, came to. #}
{% set outcome = 'STRUCT<dates ARRAY<DATE>, rows_written INT64, findings ' ~ findings ~ '>' %}

{# `date_column` is NULL for a table that is not partitioned by day on a column. `insert_names` and `insert_values`
   continue an INSERT's column list and SELECT list after the date column, over a row called `bqtools_row`. #}
{% set columns = 'ARRAY<STRUCT<name STRING, data_type STRING>>' %}
{% set layout = 'STRUCT<columns ' ~ columns ~ ', date_column STRING, date_type STRING, clustering ARRAY<STRING>,'
  ~ ' insert_names STRING, insert_values STRING>' %}
{% set changes = 'ARRAY<STRUCT<path STRING, kind STRING, old_type STRING, new_type STRING, is_moved BOOL>>' %}
{% set option_values = 'ARRAY<STRUCT<name STRING, value STRING>>' %}
