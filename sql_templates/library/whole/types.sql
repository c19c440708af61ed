{# The types of the routines that keep a table whole, or check a view. docs/state.md describes those that are stored. #}
{% import 'library/types.sql' as types with context %}

{% macro type_of(fields) -%}
STRUCT<{{ fields.items() | map('join', ' ') | join(', ') }}>
{%- endmacro %}

{# A struct with some fields given by name. The others are those of `base`, or NULL. #}
{% macro value_of(fields, base=none) -%}
STRUCT(
{% for name, type in fields.items() %}
  {{ kwargs.get(name, base ~ '.' ~ name if base else 'CAST(NULL AS ' ~ type ~ ')') }} AS {{ name }}
  {{- '' if loop.last else ',' }}
{% endfor %}
)
{%- endmacro %}

{# A hash of the names of some columns, in any order. #}
{% macro columns_key(columns) -%}
(SELECT BIT_XOR(FARM_FINGERPRINT(LOWER(named.name))) FROM UNNEST({{ columns }}) AS named)
{%- endmacro %}

{# Hashes of all that the rows depend on and of the list of assertions, and the day in the flow's time zone. #}
{% set hashes_fields = {
  'definition': 'INT64', 'inputs': 'INT64', 'layout': 'INT64', 'assertions': 'INT64', 'local_date': 'DATE'
} %}
{% set hashes = type_of(hashes_fields) %}

{# Metadata leaves out streamed rows. An input's `pulse` is a number that moves with them; `pulse_sql` has the ways. #}
{% set pulses = 'ARRAY<STRUCT<id STRING, method STRING, pulse INT64>>' %}

{# What an input held. An `edge` is a date whose day before has under half as many rows, so retention takes it first. #}
{% set edges = 'ARRAY<STRUCT<input_date DATE, row_count INT64>>' %}
{% set census = 'ARRAY<STRUCT<id STRING, row_count INT64, last_date DATE, date_count INT64, edges ' ~ edges ~ '>>' %}

{# The last refresh or check that came to a verdict. If its rows were not let in, `refusal` is the code of why. #}
{% set attempt_fields = {
  'hashes': hashes, 'pulses': pulses, 'checks': 'STRING', 'table_modified_at': 'TIMESTAMP', 'read_bytes': 'INT64',
  'input_bytes': 'INT64', 'refusal': 'STRING', 'findings': types.findings
} %}
{% set attempt = type_of(attempt_fields) %}

{# The last refresh whose rows the table has. #}
{% set build_fields = {
  'built_at': 'TIMESTAMP', 'changed_at': 'TIMESTAMP', 'row_count': 'INT64', 'rows_hash': 'INT64',
  'columns_key': 'INT64', 'options_key': 'INT64', 'states_partitioning': 'BOOL', 'states_clustering': 'BOOL',
  'census': census
} %}
{% set build = type_of(build_fields) %}

{# The table when it was last known to have those rows. #}
{% set seen = 'STRUCT<created_at TIMESTAMP, modified_at TIMESTAMP, row_count INT64>' %}
{% macro seen_of(destination) -%}
STRUCT({{ destination }}.created_at, {{ destination }}.modified_at, {{ destination }}.row_count)
{%- endmacro %}

{# What the lock row has beyond that of a dated flow, and all that a run writes there. #}
{% set columns = {'whole_attempt': attempt, 'whole_build': build, 'whole_seen': seen} %}
{% set notes_fields = dict(columns, contents=types.contents, spending=types.spending) %}
{% set notes = type_of(notes_fields) %}

{# The date under which outputs have a whole table on record. #}
{% set output_date = "DATE '0001-01-01'" %}

{# The state as a run finds it. It `is_dated` if a dated flow has written to it last. #}
{% set memory = 'STRUCT<writer STRING, is_damaged BOOL, is_dated BOOL, facts ' ~ types.flow_facts ~ ', attempt '
  ~ attempt ~ ', build ' ~ build ~ ', seen ' ~ seen ~ ', pulses_sql STRING, checks_sql STRING>' %}

{# `reason` is NULL if there is nothing to do, or if it must wait. Before the plan can stand, the `touched` dependencies
   must be compared, and the `unread` ones taken by their versions. It `is_blind` if an input's changes cannot be
   seen. `unprobed` inputs have no pulse yet. It `is_overpriced` if its price counts dates that it will not read. A
   table that is current `needs_check` if it has other assertions than before. #}
{% set plan = 'STRUCT<reason STRING, price INT64, findings ' ~ types.findings ~ ', touched ARRAY<INT64>, unread ARRAY<'
  ~ types.comparison ~ '>, built_with ' ~ types.built_with ~ ', is_blind BOOL, unprobed ARRAY<STRING>, has_news BOOL,'
  ~ ' is_overpriced BOOL, needs_check BOOL, attempt ' ~ attempt ~ ', notes ' ~ notes ~ '>' %}

{# A checked partition expression, and its column. #}
{% set partitioning = 'STRUCT<expression STRING, name STRING, data_type STRING>' %}

{# The table that the transform needs, and the one that there is. The filters pass every row, of a table that requires
   one. `names` lists the columns for an INSERT. It `is_protected` if it has policy tags. #}
{% set shape_fields = {
  'layout': types.layout, 'partitioning': 'STRING', 'existing': types.layout, 'needs_swap': 'BOOL',
  'added': types.columns, 'names': 'STRING', 'columns_key': 'INT64', 'new_filter': 'STRING', 'old_filter': 'STRING',
  'is_protected': 'BOOL'
} %}
{% set shape = type_of(shape_fields) %}

{# All that one refresh goes by. With a `risk`, which says what it is, every old row must survive. The old rows are
   `trusted` if nobody has written to the table since they were built. #}
{% set job_fields = {
  'plan': plan, 'shape': shape, 'census': census, 'risk': 'STRING', 'is_trusted': 'BOOL', 'was_dated': 'BOOL',
  'old_rows': 'INT64', 'old_bytes': 'INT64', 'pulses': pulses, 'started_at': 'TIMESTAMP'
} %}
{% set job = type_of(job_fields) %}

{# What came of it. Rows that are not `is_sound` must not stay. An input `has_moved` if it changed meanwhile. #}
{% set result_fields = {
  'is_sound': 'BOOL', 'findings': types.findings, 'row_count': 'INT64', 'rows_hash': 'INT64', 'read_bytes': 'INT64',
  'has_moved': 'BOOL', 'is_written': 'BOOL'
} %}
{% set result = type_of(result_fields) %}

{% macro is_unchanged(job, result) -%}
IFNULL({{ job }}.is_trusted AND {{ result }}.rows_hash = {{ job }}.plan.notes.whole_build.rows_hash, FALSE)
{%- endmacro %}

{% macro options_key(flow) -%}
FARM_FINGERPRINT(TO_JSON_STRING({{ flow }}.table_options))
{%- endmacro %}
