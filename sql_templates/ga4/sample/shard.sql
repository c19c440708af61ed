{# One shard of the made-up export. Chance comes from hashing the seed, the day and the visit's number. #}
{% macro draw(index, size) -%}
MOD(CAST(CONCAT('0x', SUBSTR(dice, {{ index * 7 + 1 }}, 7)) AS INT64), {{ size }})
{%- endmacro %}

{% macro pick(values, index) -%}
{{ values | list | literal }}[OFFSET(MOD({{ index }}, {{ values | list | length }}))]
{%- endmacro %}

{# A value of the field's full type. `given` is SQL, or a map of it for the members that are not NULL. #}
{% macro filled(field, given) -%}
{% if given is mapping %}
STRUCT({% for member in field.fields %}{{ filled(member, given.get(member.name)) }} AS {{ member.name }}{{ ", " if not loop.last }}{% endfor %})
{%- else %}
{{ given or "CAST(NULL AS %s)" % field.sql_type }}
{%- endif %}
{%- endmacro %}

{% macro param(key, slot, value) -%}
{{ filled(export.event_params, {"key": key | literal, "value": {slot ~ "_value": value}}) }}
{%- endmacro %}

{% set processed = kind != "intraday" %}
{% set campaign = {"source": "COALESCE(source, '(direct)')", "medium": "COALESCE(medium, '(none)')", "campaign_name": "COALESCE(campaign, '(direct)')"} %}
{% set params %}
ARRAY(
  SELECT param FROM UNNEST([
    {{ param("page_location", "string", "CONCAT('https://shop.example.com', path, IF(page = 0, query, ''))") }},
    {{ param("page_title", "string", "CONCAT(title, ' | Example Outdoor Shop')") }},
    {{ param("page_referrer", "string", "IF(page > 0, CONCAT('https://shop.example.com/collections/', category), CONCAT('https://', source, '/'))") }},
    {{ param("ga_session_id", "int", "IF(has_consent, DIV(started, 1000000), NULL)") }},
    {{ param("ga_session_number", "int", "IF(has_consent, IF(is_new, 1, 2 + MOD(UNIX_DATE(visit_day), 50)), NULL)") }},
    {{ param("session_engaged", "string", "IF(step > 3, '1', '0')") }},
    {{ param("engaged_session_event", "int", "1") }},
    {{ param("engagement_time_msec", "int", "IF(step > 2, 500 + MOD(visit * 7919 + step * 997, 9000), NULL)") }},
    {{ param("content_group", "string", "category") }},
    {{ param("entrances", "int", "IF(step = 2, 1, NULL)") }},
    {{ param("percent_scrolled", "int", "IF(name = 'scroll', 90, NULL)") }},
    {{ param("source", "string", "IF(page = 0, source, NULL)") }},
    {{ param("medium", "string", "IF(page = 0, medium, NULL)") }},
    {{ param("campaign", "string", "IF(page = 0, campaign, NULL)") }},
    {{ param("currency", "string", "IF(item_count > 0, 'USD', NULL)") }},
    {{ param("value", "double", "revenue") }}
  ]) AS param WITH OFFSET AS param_index
  WHERE COALESCE(param.value.string_value, CAST(COALESCE(param.value.int_value, param.value.double_value) AS STRING)) IS NOT NULL
  ORDER BY param_index
)
{%- endset %}
{% set price = "CAST(15 + 5 * line.product AS FLOAT64)" %}
{% set items %}
ARRAY(
  SELECT {{ filled(export["items"], {
    "item_id": "CONCAT('SKU-', CAST(1000 + line.product AS STRING))", "item_name": "CONCAT('Trail product ', CAST(line.product AS STRING))",
    "item_brand": "'Example Outdoor'", "item_variant": "'(not set)'", "item_category": "line.category", "item_category2": "'(not set)'",
    "item_category3": "'(not set)'", "item_category4": "'(not set)'", "item_category5": "'(not set)'",
    "price": price, "price_in_usd": price, "quantity": "1",
    "item_revenue": "IF(line.is_bought, %s, NULL)" % price, "item_revenue_in_usd": "IF(line.is_bought, %s, NULL)" % price,
    "coupon": "'(not set)'", "affiliation": "'(not set)'", "location_id": "'(not set)'",
    "item_list_id": "IF(line.is_listed, line.category, '(not set)')", "item_list_name": "IF(line.is_listed, CONCAT('All ', line.category), '(not set)')",
    "item_list_index": "IF(line.is_listed, CAST(line.place AS STRING), '(not set)')",
  }) }}
  FROM UNNEST([
{% for place in range(1, 5) %}
    STRUCT({{ place }} AS place, product + {{ place - 1 }} AS product, category AS category, name = 'purchase' AS is_bought, page = 0 AS is_listed, item_count >= {{ place }} AS is_there){{ "," if not loop.last }}
{% endfor %}
  ]) AS line WITH OFFSET AS line_index
  WHERE line.is_there
  ORDER BY line_index
)
{%- endset %}
{% set collected = filled(export.collected_traffic_source, {
  "manual_source": "source", "manual_medium": "medium", "manual_campaign_name": "campaign", "gclid": "REGEXP_EXTRACT(query, r'gclid=(.+)')",
}) %}
{% set values = {
  "event_date": "FORMAT_DATE('%Y%m%d', @day)",
  "event_timestamp": "micros",
  "event_name": "name",
  "event_params": params,
  "event_value_in_usd": "revenue",
  "event_bundle_sequence_id": "visit * 100 + step",
  "user_id": "IF(step >= 13 OR MOD(person, 10) = 0, CONCAT('customer-', CAST(person AS STRING)), NULL)",
  "user_pseudo_id": "IF(has_consent, CONCAT(CAST(1000000000 + person AS STRING), '.1700000000'), NULL)",
  "privacy_info": {"analytics_storage": "IF(has_consent, 'Yes', 'No')", "ads_storage": "IF(has_consent, 'Yes', 'No')", "uses_transient_token": "'No'"},
  "user_properties": "[%s]" % filled(export.user_properties, {"key": "'customer_type'", "value": {"string_value": "IF(is_new, 'new', 'returning')", "set_timestamp_micros": "started"}}),
  "user_first_touch_timestamp": "IF(is_new, started, 1700000000000000 + person)",
  "user_ltv": processed and {"revenue": "COALESCE(revenue, 0)", "currency": "'USD'"},
  "device": {
    "category": pick(["mobile", "desktop", "mobile"], "person"), "mobile_brand_name": pick(["Apple", "Google", "Samsung"], "person"),
    "mobile_model_name": pick(["iPhone", "Chrome", "SM-S921B"], "person"), "operating_system": pick(["iOS", "Windows", "Android"], "person"),
    "operating_system_version": pick(["iOS 18.3.1", "Windows 11", "Android 15"], "person"), "language": "'en-gb'", "is_limited_ad_tracking": "'No'",
    "web_info": {"browser": pick(["Safari", "Chrome", "Chrome"], "person"), "browser_version": "'133.0.6943.127'", "hostname": "'shop.example.com'"},
  },
  "geo": {
    "city": pick(["Helsinki", "London", "Berlin", "Madrid"], "person"), "country": pick(["Finland", "United Kingdom", "Germany", "Spain"], "person"),
    "continent": "'Europe'", "region": pick(["Uusimaa", "England", "Berlin", "Community of Madrid"], "person"),
    "sub_continent": pick(["Northern Europe", "Northern Europe", "Western Europe", "Southern Europe"], "person"), "metro": "'(not set)'",
  },
  "traffic_source": processed and {"name": campaign.campaign_name, "medium": campaign.medium, "source": campaign.source},
  "stream_id": "'1234567890'",
  "platform": "'WEB'",
  "ecommerce": "IF(item_count > 0, %s, NULL)" % filled(export.ecommerce, {
    "total_item_quantity": "item_count", "purchase_revenue": "revenue", "purchase_revenue_in_usd": "revenue", "unique_items": "item_count",
    "transaction_id": "IF(name = 'purchase', CONCAT('T-', UPPER(SUBSTR(dice, 1, 12))), '(not set)')",
  }),
  "items": items,
  "collected_traffic_source": "IF(page = 0 AND source IS NOT NULL, %s, NULL)" % collected,
  "is_active_user": kind == "daily" and "last_step > 3",
  "batch_event_index": "IF(step <= 2, step + 1, 1)",
  "batch_page_id": "DIV(started, 1000) + page",
  "batch_ordering_id": "GREATEST(step - 1, 1)",
  "session_traffic_source_last_click": processed and {
    "manual_campaign": dict(campaign, campaign_id="'(not set)'", term="'(not set)'", content="'(not set)'", source_platform="'(not set)'"),
    "cross_channel_campaign": dict(campaign, source_platform="'Manual'", default_channel_group="channel", primary_channel_group="channel"),
  },
} %}
WITH rolls AS (
  SELECT visit_day, visit, TO_HEX(SHA256(CONCAT(CAST(@seed AS STRING), ' ', CAST(visit_day AS STRING), ' ', CAST(visit AS STRING)))) AS dice
  FROM UNNEST([DATE_SUB(@day, INTERVAL 1 DAY), @day]) AS visit_day
  CROSS JOIN UNNEST(GENERATE_ARRAY(1, @visits + @late_visits)) AS visit
),

drawn AS (
  SELECT
    *,
    -- One visit in 50 starts just before midnight. Late ones end well before it, so they touch one shard only.
    UNIX_MICROS(TIMESTAMP(visit_day, @time_zone)) + {{ draw(0, 1000000) }} + 1000000 * CASE
      WHEN visit > @visits THEN {{ draw(1, 80000) }}
      WHEN MOD(visit, 50) = 0 THEN 86340
      ELSE {{ draw(1, 86400) }}
    END AS started,
    {{ draw(2, 2) }} = 0 AS is_new,
    {{ draw(3, 25) }} > 0 AS has_consent,
    {{ pick(last_steps, draw(4, 1000000)) }} AS last_step,
    {{ draw(5, sources | length) }} AS source_index,
    {{ draw(6, 40) }} AS product,
    {{ draw(7, "@visits * 2") }} AS regular
  FROM rolls
),

visits AS (
  SELECT
    *,
    IF(is_new, UNIX_DATE(visit_day) * 10000000 + visit, regular) AS person,
{% for name in ("source", "medium", "campaign", "channel", "query") %}
    {{ sources | map(attribute=name) | list | literal }}[OFFSET(source_index)] AS {{ name }},
{% endfor %}
    {{ pick(["jackets", "boots", "tents", "backpacks"], "product") }} AS category
  FROM drawn
),

steps AS (
  SELECT
    visits.*,
    step,
{% for name, column in [("name", "name"), ("page", "page"), ("items", "item_count")] %}
    {{ journey | map(attribute=name) | list | literal }}[OFFSET(step)] AS {{ column }},
{% endfor %}
    -- The first three events arrive in one batch.
    started + GREATEST(step - 2, 0) * 21000000 AS micros
  FROM visits
  CROSS JOIN UNNEST(GENERATE_ARRAY(0, {{ journey | length - 1 }})) AS step
  WHERE step BETWEEN IF(is_new, 0, 1) AND last_step
),

events AS (
  SELECT
    *,
    [CONCAT('/collections/', category), CONCAT('/products/trail-product-', CAST(product AS STRING)), '/cart', '/checkout/thank-you'][OFFSET(page)] AS path,
    [CONCAT('All ', category), CONCAT('Trail product ', CAST(product AS STRING)), 'Your cart', 'Thank you'][OFFSET(page)] AS title,
    IF(name = 'purchase', CAST(35 + 10 * product AS FLOAT64), NULL) AS revenue
  FROM steps
  WHERE DATE(TIMESTAMP_MICROS(micros), @time_zone) = @day
    AND COALESCE(EXTRACT(TIME FROM TIMESTAMP_MICROS(micros) AT TIME ZONE @time_zone) < @until, TRUE)
)

SELECT
{% for field in columns %}
  {{ filled(field, values.get(field.name)) }} AS {{ field.name }}{{ "," if not loop.last }}
{% endfor %}
FROM events
