{# Outcomes and findings as plain expressions, which take no job. #}
{% import 'library/types.sql' as types with context %}
{% import 'library/state/locks.sql' as locks with context %}

{# The outcome of work that built nothing. #}
{% macro nothing(findings='[]') -%}
STRUCT(ARRAY<DATE>[] AS dates, 0 AS rows_written, CAST({{ findings }} AS {{ types.findings }}) AS findings)
{%- endmacro %}

{# Whether a plan stands for the refresh of a table, or the check of a view: it has a reason, and no date. #}
{% macro is_whole_work(plan) -%}
IFNULL(ARRAY_LENGTH({{ plan }}.reasons) > 0 AND ARRAY_LENGTH({{ plan }}.dates) = 0, FALSE)
{%- endmacro %}

{# The findings of a run that an error of our own statements has stopped. To lose the lock is no failure of an
   incremental run: another is doing its work. #}
{% macro stopped(message, flow) -%}
[STRUCT(
  IF({{ locks.is_lost(message) }}, 'locked', 'stopped') AS code,
  IF({{ locks.is_lost(message) }} AND {{ flow }}.options.execution_mode = 'incremental', 'note', 'error') AS level,
  ARRAY<DATE>[] AS dates,
  {{ message }} AS message,
  CAST(NULL AS STRING) AS detail
)]
{%- endmacro %}

{# Findings that consist of one error. #}
{% macro error(code, message) -%}
[STRUCT(
  '{{ code }}' AS code, 'error' AS level, ARRAY<DATE>[] AS dates, {{ message }} AS message,
  CAST(NULL AS STRING) AS detail
)]
{%- endmacro %}

{% set written_during_swap = error(
  'swap_undone', "'The old table was changed after its history had been copied. Run again to copy it anew.'"
) %}
