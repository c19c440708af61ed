{#
Session values for each event, by window functions, so that the export is scanned once. A session's days are
summarised one by one and then combined over each date's own buffer, so the range asked for never matters.
#}
{% import "ga4/macros.sql" as ga4 %}
{% import "ga4/events/fields.sql" as fields %}
{% from "ga4/events/values.sql" import event_id, event_key %}
{% set source_params = {
  "manual_campaign_id": "campaign_id", "manual_campaign_name": "campaign", "manual_source": "source",
  "manual_medium": "medium", "manual_term": "term", "manual_content": "content",
  "gclid": "gclid", "dclid": "dclid", "srsltid": "srsltid",
} %}
{% set is_marker = "event_name IN ('session_start', 'first_visit')" %}
{% set session_values = [
  ("last_user_id", "LAST_VALUE", "user_id"),
  ("entrance_page", "FIRST_VALUE", "IF(entrances > 0, page_location, NULL)"),
  ("first_page", "FIRST_VALUE", "page_location"),
  ("opening_time", "FIRST_VALUE", "IF(%s, NULL, event_time)" % is_marker),
  ("first_source_time", "FIRST_VALUE", "IF(%s OR own_source IS NULL, NULL, event_time)" % is_marker),
  ("first_source", "FIRST_VALUE", "IF(%s, NULL, own_source)" % is_marker),
  ("marker_source", "FIRST_VALUE", "IF(%s, own_source, NULL)" % is_marker),
  ("last_click", "FIRST_VALUE", "session_traffic_source_last_click"),
] %}
{% for key in model.session_params %}
{% set _ = session_values.append(("last_param_%d" % loop.index, "LAST_VALUE", "param_%d" % loop.index)) %}
{% endfor %}
{% set position = ga4.event_order("event_time") ~ ", event_key" %}
parsed_events AS (
  SELECT
    *,
    {{ ga4.ga_session_id() }} AS ga_session_id,
    {{ ga4.event_timestamp_micros(model.custom_timestamp_param) }} AS event_time,
    {{ ga4.event_param("page_location") }} AS raw_location,
    {{ ga4.event_param("entrances", "int64") }} AS entrances,
{% for key in model.session_params %}
    {{ ga4.first_param("param", key | literal) }} AS param_{{ loop.index }},
{% endfor %}
    -- Exports before 2023 hold the source in parameters.
    ARRAY(
      SELECT param FROM UNNEST(event_params) AS param WITH OFFSET AS param_index
      WHERE param.key IN ({{ source_params.values() | map("literal") | join(", ") }})
      ORDER BY param_index
    ) AS source_params
  FROM best_events
),

keyed_events AS (
  SELECT
    * EXCEPT (raw_location, source_params, collected_traffic_source),
    {{ ga4.session_id(session="ga_session_id") }} AS session_id,
    {{ ga4.strip_url_params("raw_location", model.strip_url_params) | indent(4) }} AS page_location,
    COALESCE(collected_traffic_source, IF(
      (SELECT param.key FROM UNNEST(source_params) AS param WHERE param.key NOT IN ('term', 'content') LIMIT 1) IS NULL,
      NULL,
      TO_JSON(STRUCT(
{% for name, key in source_params.items() %}
        {{ ga4.event_param(key, params="source_params") }} AS {{ name }}{{ "," if not loop.last }}
{% endfor %}
      ))
    )) AS own_source,
    IF(event_name = 'purchase', {{ ga4.transaction_id("JSON_VALUE(ecommerce, '$.transaction_id')") }}, NULL)
      AS purchase_id,
    {{ event_key() | indent(4) }} AS event_key,
    -- Ties go by content: first by what buffer days also read, and last by JSON, whose text depends on the schema.
{% for name, group in [("session_hash", session_fields), ("detail_hash", detail_fields)] %}
    CONCAT({% for varies in (false, true) %}TO_HEX(MD5(TO_JSON_STRING(STRUCT(
      {{ group | selectattr("varies", "eq", varies) | join(", ", "name") or "export_type" }}
    )))){{ ", " if loop.first }}{% endfor %}) AS {{ name }},
{% endfor %}
    -- Events with no session are spread out: one window over all of them would not fit in memory.
    COALESCE(
      CONCAT(user_pseudo_id, ' ', CAST(ga_session_id AS STRING)), TO_JSON_STRING(STRUCT(event_timestamp, event_name))
    ) AS session_key
  FROM parsed_events
),

session_days AS (
  SELECT
    *,
    ROW_NUMBER() OVER by_content - RANK() OVER by_key AS twin_number,
{% if model.deduplicate %}
    ROW_NUMBER() OVER by_content > RANK() OVER by_content AS is_copy,
{% endif %}
{% for name, function, value in session_values %}
    {{ function }}({{ value }} IGNORE NULLS) OVER whole_day AS {{ name }}{{ "," if not loop.last }}
{% endfor %}
  FROM keyed_events
  WINDOW
    by_key AS (PARTITION BY session_key, event_date ORDER BY {{ position }}),
    by_content AS (PARTITION BY session_key, event_date ORDER BY {{ position }}, session_hash, detail_hash),
    whole_day AS (by_content ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING)
),

session_windows AS (
  SELECT
    * EXCEPT (event_key, session_hash, detail_hash, twin_number, {{ session_values | map("first") | join(", ") }}),
    {{ event_id() }} AS event_id,
    COALESCE(
      purchase_id IS NOT NULL
        AND LAG(UNIX_DATE(event_date)) OVER same_purchase >= UNIX_DATE(event_date) - {{ model.buffer_days }},
      FALSE
    ) AS is_repeated_purchase,
{% for name, function, value in session_values %}
    {{ function }}({{ name }} IGNORE NULLS) OVER nearby_days AS {{ name }}{{ "," if not loop.last }}
{% endfor %}
  FROM session_days
{% if model.deduplicate %}
  WHERE NOT is_copy
{% endif %}
  WINDOW
    nearby_days AS (
      PARTITION BY session_key ORDER BY UNIX_DATE(event_date)
      RANGE BETWEEN {{ model.buffer_days }} PRECEDING AND {{ model.buffer_days }} FOLLOWING
    ),
    same_purchase AS (
      PARTITION BY user_pseudo_id, COALESCE(purchase_id, event_key)
      ORDER BY event_date, {{ position }}, twin_number
    )
),

-- Structs that travelled as JSON take their fixed shape.
sessionized_events AS (
  SELECT
    * REPLACE (
{% for field in session_fields + detail_fields if field.varies and field.name != "collected_traffic_source" %}
      {{ fields.from_json(field, "session_click" if field.name.endswith("last_click") else field.name) | indent(6) }}
        AS {{ field.name }}{{ "," if not loop.last }}
{% endfor %}
    ),
    {{ fields.from_json(export.collected_traffic_source, "own_source") | indent(4) }} AS collected_traffic_source,
    {{ fields.from_json(export.collected_traffic_source, "session_source") | indent(4) }}
      AS session_first_traffic_source
  FROM (
    SELECT
      *,
      IF(session_id IS NULL, session_traffic_source_last_click, last_click) AS session_click,
      IF(session_id IS NULL, NULL, COALESCE(IF(first_source_time = opening_time, first_source, NULL), marker_source))
        AS session_source
    FROM session_windows
  )
),
