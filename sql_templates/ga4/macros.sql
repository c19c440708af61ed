{#
Helpers for SQL over a GA4 export or an events table: {% import "ga4/macros.sql" as ga4 %}.
Keys, names, types and time zones are text. Every other argument is SQL.
#}

{# A parameter's `value` struct as one type. GA4 picks the slot by what a value looks like, so all are read. #}
{% macro param_value(value, type="string") -%}
{% set fraction = "COALESCE(%s.double_value, %s.float_value)" % (value, value) %}
{{ {
  "string": "COALESCE({0}.string_value, CAST({0}.int_value AS STRING), CAST({1} AS STRING))",
  "int64": "COALESCE({0}.int_value, SAFE_CAST({0}.string_value AS INT64), "
    "SAFE_CAST(IF({1} = TRUNC({1}), {1}, NULL) AS INT64))",
  "float64": "COALESCE({1}, {0}.int_value, SAFE_CAST({0}.string_value AS FLOAT64))",
}[{"int": "int64", "float": "float64", "double": "float64"}.get(type, type)].format(value, fraction) }}
{%- endmacro %}

{# `expression`, over `param`, for the first element of `params` whose key is the SQL `key`. #}
{% macro first_param(expression, key, params="event_params") -%}
(
  SELECT {{ expression }}
  FROM UNNEST({{ params }}) AS param WITH OFFSET AS param_index
  WHERE param.key = {{ key }} ORDER BY param_index LIMIT 1
)
{%- endmacro %}

{% macro event_param(key, type="string", params="event_params") -%}
{{ first_param(param_value("param.value", type), key | literal, params) }}
{%- endmacro %}

{% macro session_param(key, type="string") -%}
{{ event_param(key, type, "session_params") }}
{%- endmacro %}

{% macro event_date(text="event_date") -%}
PARSE_DATE('%Y%m%d', {{ text }})
{%- endmacro %}

{% macro ga_session_id(params="event_params") -%}
{{ event_param("ga_session_id", "int64", params) }}
{%- endmacro %}

{% macro session_id(user="user_pseudo_id", session=none) -%}
CONCAT({{ user }}, CAST({{ session or ga_session_id() }} AS STRING))
{%- endmacro %}

{# Milliseconds from a device's clock as microseconds. A value that no TIMESTAMP can hold counts as absent. #}
{% macro millis_or(millis, micros) -%}
IF({{ millis }} BETWEEN 0 AND 253402214400000, {{ millis }} * 1000, {{ micros }})
{%- endmacro %}

{% macro event_timestamp_micros(custom_param=none) -%}
{{ millis_or(event_param(custom_param, "int64"), "event_timestamp") if custom_param else "event_timestamp" }}
{%- endmacro %}

{% macro wall_clock(micros, zone) -%}
EXTRACT(DATETIME FROM TIMESTAMP_MICROS({{ micros }}) AT TIME ZONE {{ zone }})
{%- endmacro %}

{% macro event_datetime(timezone="Etc/UTC", custom_param=none) -%}
{{ wall_clock(event_timestamp_micros(custom_param), timezone | literal) }}
{%- endmacro %}

{# The order of events. Those sent in one batch share a timestamp. #}
{% macro event_order(time="event_timestamp") -%}
{{ time }}, batch_page_id, batch_ordering_id, batch_event_index
{%- endmacro %}

{% macro url_hostname(url) -%}
NULLIF(LOWER(REGEXP_EXTRACT({{ url }}, r'^\s*(?:[A-Za-z][A-Za-z0-9+.-]*:)?//(?:[^/?#]*@)?(\[[^\]]*\]|[^/?#:\s]*)')), '')
{%- endmacro %}

{% macro url_path(url) -%}
TRIM(REGEXP_EXTRACT({{ url }}, r'^\s*(?:[A-Za-z][A-Za-z0-9+.-]*:)?(?://[^/?#]*)?([^?#]*)'))
{%- endmacro %}

{% macro url_query(url) -%}
REGEXP_EXTRACT({{ url }}, r'^[^?#]*(\?[^#]+)')
{%- endmacro %}

{# A run of escapes is decoded together, since one character can take several. #}
{% macro url_decode(text) -%}
IF(STRPOS({{ text }}, '%') > 0, ARRAY_TO_STRING(ARRAY(
  SELECT IF(
    REGEXP_CONTAINS(url_run, r'^%.'), SAFE_CONVERT_BYTES_TO_STRING(FROM_HEX(REPLACE(url_run, '%', ''))), url_run
  )
  FROM UNNEST(REGEXP_EXTRACT_ALL(REPLACE({{ text }}, '+', ' '), r'(?:%[0-9A-Fa-f]{2})+|[^%]+|%'))
    AS url_run WITH OFFSET AS run_index
  ORDER BY run_index
), ''), REPLACE({{ text }}, '+', ' '))
{%- endmacro %}

{% macro url_query_params(url) -%}
ARRAY(
  SELECT AS STRUCT
    {{ url_decode("REGEXP_EXTRACT(url_pair, r'^[^=]*')") | indent(4) }} AS key,
    {{ url_decode("REGEXP_EXTRACT(url_pair, r'(?s)=(.*)')") | indent(4) }} AS value
  FROM UNNEST(REGEXP_EXTRACT_ALL(SUBSTR({{ url_query(url) }}, 2), r'[^&]+')) AS url_pair WITH OFFSET AS pair_index
  ORDER BY pair_index
)
{%- endmacro %}

{% macro url_param(url, key) -%}
{{ first_param("param.value", key | literal, url_query_params(url)) }}
{%- endmacro %}

{# The URL without the query parameters whose lower-case name is in the SQL array `names`. #}
{% macro without_url_params(url, names) -%}
IF({{ url_query(url) }} IS NULL, {{ url }}, CONCAT(
  REGEXP_EXTRACT({{ url }}, r'^[^?]*'),
  COALESCE(CONCAT('?', NULLIF(ARRAY_TO_STRING(ARRAY(
    SELECT url_pair
    FROM UNNEST(SPLIT(SUBSTR({{ url_query(url) }}, 2), '&')) AS url_pair WITH OFFSET AS pair_index
    WHERE LOWER({{ url_decode("REGEXP_EXTRACT(url_pair, r'^[^=]*')") | indent(4) }}) NOT IN {{ names }}
    ORDER BY pair_index
  ), '&'), '')), ''),
  COALESCE(REGEXP_EXTRACT({{ url }}, r'(?s)#.*'), '')
))
{%- endmacro %}

{% macro strip_url_params(url, names) -%}
{{ without_url_params(url, "(" ~ names | map("lower") | map("literal") | join(", ") ~ ")") if names else url }}
{%- endmacro %}

{% macro page_details(url=none) -%}
{% set url = url or event_param("page_location") %}
STRUCT(
  {{ url_hostname(url) }} AS hostname,
  {{ url_path(url) }} AS path,
  {{ url_query(url) }} AS query,
  {{ url_query_params(url) | indent(2) }} AS query_params
)
{%- endmacro %}

{# `first` and `last` skip NULLs. `order_by` is one or more expressions, as a list or as text without inner commas. #}
{% macro aggregate_value(column, how, order_by="event_timestamp") -%}
{% if how in ("first", "last") %}
{% set keys = order_by.split(",") | map("trim") if order_by is string else order_by %}
{% set direction = " DESC" if how == "last" else "" %}
ARRAY_AGG({{ column }} IGNORE NULLS ORDER BY {{ keys | join(direction ~ ", ") }}{{ direction }} LIMIT 1)[SAFE_OFFSET(0)]
{%- else %}
{{ {"min": "MIN", "max": "MAX", "any": "ANY_VALUE"}[how] ~ "" }}({{ column }})
{%- endif %}
{%- endmacro %}

{# NULL in place of NaN and infinity, either of which spoils a whole SUM. #}
{% macro finite(number) -%}
IF(ABS({{ number }}) < CAST('inf' AS FLOAT64), {{ number }}, NULL)
{%- endmacro %}

{% macro transaction_id(id="ecommerce.transaction_id") -%}
NULLIF(NULLIF({{ id }}, '(not set)'), '')
{%- endmacro %}

{% macro fix_ecommerce(
  ecommerce="ecommerce", event_name="event_name", params="event_params", value_in_usd="event_value_in_usd"
) -%}
{% set value = finite(event_param("value", "float64", params)) %}
{% set revenue = "COALESCE(%s, %s)" % (finite(ecommerce ~ ".purchase_revenue"), value) %}
STRUCT(
  {{ ecommerce }}.total_item_quantity AS total_item_quantity,
  COALESCE({{ finite(ecommerce ~ ".purchase_revenue_in_usd") }}, IF({{ event_name }} = 'purchase', COALESCE(
    {{ finite(value_in_usd) }},
    IF({{ event_param("currency", "string", params) }} = 'USD', {{ revenue }}, NULL)
  ), NULL)) AS purchase_revenue_in_usd,
  IF({{ event_name }} = 'purchase', {{ revenue }}, NULL) AS purchase_revenue,
{% for amount in ("refund_value", "shipping_value", "tax_value") %}
  {{ finite(ecommerce ~ "." ~ amount ~ "_in_usd") }} AS {{ amount }}_in_usd,
  {{ finite(ecommerce ~ "." ~ amount) }} AS {{ amount }},
{% endfor %}
  {{ ecommerce }}.unique_items AS unique_items,
  {{ transaction_id(ecommerce ~ ".transaction_id") }} AS transaction_id
)
{%- endmacro %}

{% macro is_older_than(day, days, zone) -%}
DATE_DIFF(CURRENT_DATE({{ zone }}), {{ day }}, DAY) > {{ days }}
{%- endmacro %}

{% macro export_type(suffix="_TABLE_SUFFIX") -%}
COALESCE(REGEXP_EXTRACT({{ suffix }}, r'^({{ shard_infixes | reject("eq", "daily") | join("|") }})_'), 'daily')
{%- endmacro %}

{# The defaults suit a query on `events_*`. On an events table pass day="event_date" or kind="export_type". #}
{% macro is_final_data(method="DAY_THRESHOLD", day_threshold=3, timezone="Etc/UTC", day=none, kind=none) -%}
{{ {
  "DAY_THRESHOLD": is_older_than(day or event_date(), day_threshold | int, timezone | literal),
  "EXPORT_TYPE": (kind or export_type()) ~ " = 'daily'",
}[method | upper] ~ "" }}
{%- endmacro %}

{# Shards of one kind under `events_*`. The length keeps out tables such as events_20260101_backup. #}
{% macro shard_filter(export_type, start="start_date", end="end_date", suffix="_TABLE_SUFFIX") -%}
{% set prefix = shard_infixes[export_type] ~ "" %}
({{ suffix }} BETWEEN FORMAT_DATE('{{ prefix }}%Y%m%d', {{ start }})
  AND FORMAT_DATE('{{ prefix }}%Y%m%d', {{ end }})
  AND LENGTH({{ suffix }}) = {{ prefix | length + 8 }})
{%- endmacro %}

{% macro is_set(text) -%}
COALESCE({{ text }}, '') NOT IN ('', '(not set)')
{%- endmacro %}

{# Item list attribution: whether an item of an event passes its list on, and whether an event takes one. #}
{% macro gives_item_list(event_name, item) -%}
({{ event_name }} IN ('select_item', 'select_promotion') AND {{ is_set(item ~ ".item_id") }}
  AND ({{ is_set(item ~ ".item_list_name") }} OR {{ is_set(item ~ ".item_list_id") }}))
{%- endmacro %}

{% macro takes_item_list(event_name) -%}
{{ event_name }} IN ('view_item', 'add_to_wishlist', 'add_to_cart', 'remove_from_cart', 'view_cart', 'begin_checkout',
  'add_shipping_info', 'add_payment_info', 'purchase')
{%- endmacro %}
