{# The SQL of each output column over sessionized_events. #}
{% import "ga4/macros.sql" as ga4 %}

{# Referrers and link targets leak the same secrets as the page's own address, so every URL is stripped. #}
{% macro _stripped(model, text) -%}
{% if model.strip_url_params %}
IF(REGEXP_CONTAINS({{ text }}, r'^\s*(?:[A-Za-z][A-Za-z0-9+.-]*:/)?/'), {{ ga4.strip_url_params(text, model.strip_url_params) }}, {{ text }})
{%- else %}
{{ text }}
{%- endif %}
{%- endmacro %}

{% macro _param(model, key, value) -%}
STRUCT({{ key }} AS key, STRUCT(
  {{ _stripped(model, value ~ ".string_value") | indent(2) }} AS string_value,
  {{ value }}.int_value AS int_value, {{ value }}.float_value AS float_value, {{ value }}.double_value AS double_value
) AS value)
{%- endmacro %}

{% macro _of_session(session_value, own_value="NULL") -%}
IF(session_id IS NULL, {{ own_value }}, {{ session_value }})
{%- endmacro %}

{% macro value(model, name) -%}
{% set landing = "COALESCE(entrance_page, first_page)" %}
{% if name in model.promoted %}
{% set param = model.promoted[name] %}
{% set read = ga4.param_value("param.value", param.type) %}
{{ ga4.first_param(_stripped(model, read) if param.type == "string" else read, param.name | literal) }}
{%- elif name == "event_datetime" %}
{{ ga4.wall_clock("event_time", model.timezone | literal) }}
{%- elif name == "user_id" %}
{{ _of_session("last_user_id", "user_id") }}
{%- elif name == "merged_user_id" %}
COALESCE({{ value(model, "user_id") }}, user_pseudo_id)
{%- elif name == "page" %}
{{ ga4.page_details("page_location") }}
{%- elif name == "landing_page" %}
IF(session_id IS NULL OR first_page IS NULL, NULL, {{ ga4.page_details(landing) }})
{%- elif name == "event_params" %}
ARRAY(
  SELECT {{ _param(model, "param.key", "param.value") | indent(2) if model.strip_url_params else "param" }}
  FROM UNNEST(event_params) AS param WITH OFFSET AS param_index
  WHERE COALESCE(param.key, '') NOT IN ({{ model.removed_params | map("literal") | join(", ") }})
  ORDER BY param_index
)
{%- elif name == "session_params" and model.session_params %}
[
{% for key in model.session_params %}
  {{ _param(model, key | literal, "IF(session_id IS NULL, param_%d, last_param_%d).value" % (loop.index, loop.index)) | indent(2) }}{{ "," if not loop.last }}
{% endfor %}
]
{%- elif name == "session_params" %}
ARRAY<STRUCT<key STRING, value STRUCT<string_value STRING, int_value INT64, float_value FLOAT64, double_value FLOAT64>>>[]
{%- elif name == "ecommerce" %}
{{ ga4.fix_ecommerce() }}
{%- elif name == "session_first_traffic_source" %}
{{ _of_session("COALESCE(IF(first_source_time = opening_time, first_source, NULL), marker_source)") }}
{%- elif name == "session_traffic_source_last_click" %}
{{ _of_session("last_click", name) }}
{%- elif name == "data_is_final" %}
{{ ga4.is_final_data(model.data_is_final.detection_method, model.data_is_final.day_threshold, model.timezone, "event_date", "export_type") }}
{%- else %}
{{ {
  "event_custom_timestamp": "event_time", "collected_traffic_source": "own_source", "event_user_id": "user_id",
  "user_traffic_source": "traffic_source", "row_inserted_timestamp": "CURRENT_TIMESTAMP()",
}.get(name, name) }}
{%- endif %}
{%- endmacro %}
