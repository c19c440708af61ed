{# The SQL of each output column over sessionized_events. #}
{% import "ga4/macros.sql" as ga4 %}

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

{# Referrers and link targets leak the same secrets as the page's own address, so every URL is stripped. #}
{% macro stripped(model, text) -%}
{% if model.strip_url_params %}
IF(REGEXP_CONTAINS({{ text }}, r'^\s*(?:[A-Za-z][A-Za-z0-9+.-]*:/)?/'),
  {{ ga4.strip_url_params(text, model.strip_url_params) | indent(2) }}, {{ text }})
{%- else %}
{{ text }}
{%- endif %}
{%- endmacro %}

{% macro stripped_param(model, key, value) -%}
STRUCT({{ key }} AS key, STRUCT(
  {{ stripped(model, value ~ ".string_value") | indent(2) }} AS string_value,
  {{ value }}.int_value AS int_value, {{ value }}.float_value AS float_value, {{ value }}.double_value AS double_value
) AS value)
{%- endmacro %}

{% macro value(model, name) -%}
{% set landing = "COALESCE(entrance_page, first_page)" %}
{% if name in model.promoted %}
{% set param = model.promoted[name] %}
{% set read = ga4.param_value("param.value", param.type) %}
{{ ga4.first_param(stripped(model, read) if param.type == "string" else read, param.name | literal) }}
{%- elif name == "event_datetime" %}
{{ ga4.wall_clock("event_time", model.timezone | literal) }}
{%- elif name == "user_id" %}
IF(session_id IS NULL, user_id, last_user_id)
{%- elif name == "merged_user_id" %}
COALESCE({{ value(model, "user_id") }}, user_pseudo_id)
{%- elif name == "page" %}
{{ ga4.page_details("page_location") }}
{%- elif name == "landing_page" %}
IF(session_id IS NULL OR first_page IS NULL, NULL, {{ ga4.page_details(landing) }})
{%- elif name == "event_params" %}
ARRAY(
  SELECT {{ stripped_param(model, "param.key", "param.value") | indent(2) if model.strip_url_params else "param" }}
  FROM UNNEST(event_params) AS param WITH OFFSET AS param_index
  WHERE COALESCE(param.key, '') NOT IN ({{ model.removed_params | map("literal") | join(", ") }})
  ORDER BY param_index
)
{%- elif name == "session_params" and model.session_params %}
[
{% for key in model.session_params %}
{% set latest = "IF(session_id IS NULL, param_{0}, last_param_{0}).value".format(loop.index) %}
  {{ stripped_param(model, key | literal, latest) | indent(2) }}{{ "," if not loop.last }}
{% endfor %}
]
{%- elif name == "session_params" %}
ARRAY<STRUCT<
  key STRING, value STRUCT<string_value STRING, int_value INT64, float_value FLOAT64, double_value FLOAT64>
>>[]
{%- elif name == "ecommerce" %}
{{ ga4.fix_ecommerce() }}
{%- elif name == "data_is_final" %}
{% set rule = model.data_is_final %}
{{ ga4.is_final_data(rule.detection_method, rule.day_threshold, model.timezone, "event_date", "export_type") }}
{%- else %}
{{ {
  "event_custom_timestamp": "event_time", "event_user_id": "user_id",
  "user_traffic_source": "traffic_source", "row_inserted_timestamp": "CURRENT_TIMESTAMP()",
}.get(name, name) }}
{%- endif %}
{%- endmacro %}
