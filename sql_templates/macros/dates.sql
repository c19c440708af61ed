{# Date filters that BigQuery can prune on. Each covers the flow's window unless told otherwise. #}

{% macro first_date(days=none) -%}
{% set days = lookback_days if days is none else days %}
{{ "DATE_SUB(start_date, INTERVAL %d DAY)" % days if days else "start_date" }}
{%- endmacro %}

{% macro last_date(days=none) -%}
{% set days = lookahead_days if days is none else days %}
{{ "DATE_ADD(end_date, INTERVAL %d DAY)" % days if days else "end_date" }}
{%- endmacro %}

{% macro shard_filter(lookback=none, lookahead=none) -%}
(_TABLE_SUFFIX BETWEEN FORMAT_DATE('%Y%m%d', {{ first_date(lookback) }}) AND FORMAT_DATE('%Y%m%d', {{ last_date(lookahead) }}) AND LENGTH(_TABLE_SUFFIX) = 8)
{%- endmacro %}

{% macro shard_date() -%}
SAFE.PARSE_DATE('%Y%m%d', _TABLE_SUFFIX)
{%- endmacro %}

{% macro date_filter(expression, lookback=none, lookahead=none) -%}
{{ expression }} BETWEEN {{ first_date(lookback) }} AND {{ last_date(lookahead) }}
{%- endmacro %}

{% macro in_range(expression) -%}
{{ date_filter(expression, 0, 0) }}
{%- endmacro %}

{# The rows whose own `date` is in range, from a source that is partitioned by `arrival`, or else sharded. #}
{% macro in_window(date, arrival=none) -%}
{{ date_filter(arrival) if arrival else shard_filter() }} AND {{ arrival_check(date, arrival or shard_date()) }}
{%- endmacro %}

{# A row outside the window of its own date is in no range's result. It raises for the day of its arrival alone, so the
   same date fails however a run is batched. BigQuery may evaluate a WHERE in any order, so the other `conditions` of
   the row are repeated here. error_finding.sql reads the message. #}
{% macro arrival_check(date, arrival, lookback=none, lookahead=none, conditions=()) -%}
{% set back = lookback_days if lookback is none else lookback %}
{% set ahead = lookahead_days if lookahead is none else lookahead %}
{% set delay = "DATE_DIFF(%s, %s, DAY)" % (arrival, date) %}
CASE
  WHEN {{ delay }} BETWEEN {{ -back }} AND {{ ahead }} THEN {{ in_range(date) }}
{% if not drops_rows %}
  WHEN {{ in_range(arrival) }} AND {{ delay }} IS NOT NULL{% for condition in conditions %} AND ({{ condition }}){% endfor +%}
    THEN ERROR(FORMAT('outside_window: a row needs %s: %d', IF({{ delay }} > 0, 'lookahead_days', 'lookback_days'), ABS({{ delay }})))
{% endif %}
  ELSE FALSE
END
{%- endmacro %}
