{# The window of the dates before a row's own. #}
{% set earlier = 'ORDER BY partition_date ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING' %}

{# Whether a date is over `settle_after_days` old at a given time. #}
{% macro is_settled(date, time, options) -%}
IFNULL(DATE_DIFF(DATE({{ time }}, {{ options }}.time_zone), {{ date }}, DAY) > {{ options }}.settle_after_days, FALSE)
{%- endmacro %}

{# A hash of all that could change the result of a failed assertion. `versions` is the XOR of those in its window.
   The transform is among the `definitions`; `built_with` has the other dependencies. #}
{% macro failure_key(date, versions, definitions, built_with, options) -%}
TO_HEX(MD5(FORMAT(
  '%d %t %s',
  IFNULL({{ versions }}, 0)
  ^ (SELECT IFNULL(BIT_XOR(w.content), 0) FROM UNNEST({{ built_with }}) AS w WHERE w.dependency != 0),
  {{ is_settled(date, 'CURRENT_TIMESTAMP()', options) }},
  {{ definitions }}
)))
{%- endmacro %}

{# Whether a date is one that the options let this run build. #}
{% macro is_in_scope(date, options) -%}
NOT IFNULL(
  {{ date }} < {{ options }}.earliest_date OR {{ date }} > {{ options }}.latest_date OR (
    {{ options }}.execution_mode = 'date_range'
    AND ({{ date }} < {{ options }}.start_date OR {{ date }} > {{ options }}.end_date)
  ),
  FALSE
)
{%- endmacro %}
