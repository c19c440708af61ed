{# Columns of ga4_events, worked out from a table of ga4-export-fixer. `old` holds that table's column names. #}
{% import "ga4/macros.sql" as ga4 %}
{% import "ga4/events/identity.sql" as identity %}

{# Its session_id is user_pseudo_id followed directly by this number. #}
{% macro ga_session_id(model, old) -%}
IF(STARTS_WITH(session_id, user_pseudo_id), SAFE_CAST(SUBSTR(session_id, LENGTH(user_pseudo_id) + 1) AS INT64), NULL)
{%- endmacro %}

{% macro _time(old) -%}
{{ "event_custom_timestamp" if "event_custom_timestamp" in old else "event_timestamp" }}
{%- endmacro %}

{# The id that a rebuild would give, wherever these columns tell two events apart. #}
{% macro event_id(model, old) -%}
{% set batch = {} %}
{% for name in ("batch_page_id", "batch_ordering_id", "batch_event_index") if name not in old %}
{% set _ = batch.update({name: "NULL"}) %}
{% endfor %}
{% set key = identity.event_key(ga_session_id=ga_session_id(model, old), event_time=_time(old), **batch) %}
{{ identity.event_id(key, "ROW_NUMBER() OVER (PARTITION BY event_date, %s) - 1" % key) }}
{%- endmacro %}

{% macro is_repeated_purchase(model, old) -%}
{% set purchase = "IF(event_name = 'purchase', %s, NULL)" % ga4.transaction_id() %}
COALESCE({{ purchase }} IS NOT NULL AND LAG(UNIX_DATE(event_date)) OVER (
  PARTITION BY user_pseudo_id, COALESCE({{ purchase }}, CAST(event_timestamp AS STRING))
  ORDER BY event_date, {{ _time(old) }}
) >= UNIX_DATE(event_date) - {{ model.buffer_days }}, FALSE)
{%- endmacro %}

{% macro page_location(model, old) -%}
{{ ga4.strip_url_params("page_location", model.strip_url_params) }}
{%- endmacro %}

{% macro stripped_page(model, column) -%}
{% set url = "CONCAT('https://', IFNULL(@.hostname, ''), IFNULL(@.path, ''), @.query)" | replace("@", column) %}
{% set stripped = ga4.strip_url_params(url, model.strip_url_params) %}
IF({{ column }} IS NULL, NULL, STRUCT(
  {{ column }}.hostname AS hostname,
  {{ column }}.path AS path,
  {{ ga4.url_query(stripped) }} AS query,
  {{ ga4.url_query_params(stripped) }} AS query_params
))
{%- endmacro %}

{% macro stripped_params(column, stripped_param) -%}
ARRAY(
  SELECT {{ stripped_param }}
  FROM UNNEST({{ column }}) AS param WITH OFFSET AS param_index
  ORDER BY param_index
)
{%- endmacro %}
