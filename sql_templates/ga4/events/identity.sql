{# How an event gets its event_id. Adoption works out the same ids for a table that is already built. #}

{# What every export of an event agrees on. Each keyword gives the SQL of a part that is not a column of that name. #}
{% macro event_key() -%}
TO_HEX(MD5(TO_JSON_STRING(STRUCT(
{% for part in (
  "event_date", "user_pseudo_id", "ga_session_id", "event_timestamp", "event_time", "event_name",
  "batch_page_id", "batch_ordering_id", "batch_event_index",
) %}
  {{ kwargs[part] ~ " AS " if part in kwargs }}{{ part }}{{ "," if not loop.last }}
{% endfor %}
))))
{%- endmacro %}

{# Twins are events with one key, numbered from 0. #}
{% macro event_id(key="event_key", twin_number="twin_number") -%}
TO_HEX(MD5(CONCAT({{ key }}, CAST({{ twin_number }} AS STRING))))
{%- endmacro %}
