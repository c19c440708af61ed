{# What each event says by itself: its parameters, its traffic source, and the keys that place and order it. #}
{% import "ga4/macros.sql" as ga4 %}
{% from "ga4/events/identity.sql" import event_key %}
parsed_events AS (
  SELECT
    *,
    {{ ga4.ga_session_id() }} AS ga_session_id,
    {{ ga4.event_timestamp_micros(options.custom_timestamp_param) }} AS event_time,
    {{ ga4.event_param("page_location") }} AS raw_location,
    {{ ga4.event_param("entrances", "int64") }} AS entrances,
    {% for param in session_params %}
    {{ ga4.first_param("param", param.key | literal) }} AS {{ param.own }},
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
    {{ ga4.strip_url_params("raw_location", options.strip_url_params) | indent(4) }} AS page_location,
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
    {% for hash in hashes %}
    CONCAT(TO_HEX(MD5(TO_JSON_STRING(STRUCT(
      {{ hash.typed_columns | join(", ") }}
    )))), TO_HEX(MD5(TO_JSON_STRING(STRUCT(
      {{ hash.json_columns | join(", ") }}
    ))))) AS {{ hash.name }},
    {% endfor %}
    -- Events with no session are spread out: one window over all of them would not fit in memory.
    COALESCE(
      CONCAT(user_pseudo_id, ' ', CAST(ga_session_id AS STRING)), TO_JSON_STRING(STRUCT(event_timestamp, event_name))
    ) AS session_key
  FROM parsed_events
),
