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
