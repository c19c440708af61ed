{# One row for each item of an event. `lookback_days` is none when the lists are taken as the events table has them. #}
{% import "ga4/macros.sql" as ga4 %}
{% set attribute = lookback_days is not none %}
{% set list_fields = ["item_list_id", "item_list_name", "item_list_index"] %}
{% if attribute %}
-- Only these few columns are read from the days before the range.
WITH selections AS (
  SELECT
    e.event_date,
    e.event_id,
    bqtools_offset AS item_index,
    {{ ga4.takes_item_list("e.event_name") | indent(4) }} AS takes_list,
    LAST_VALUE(
      IF(
        {{ ga4.gives_item_list("e.event_name", "item") | indent(8) }},
        STRUCT(e.event_date AS day{% for field in list_fields %}, item.{{ field }} AS {{ field }}{% endfor %}),
        NULL
      ) IGNORE NULLS
    ) OVER (
      PARTITION BY e.user_pseudo_id, e.ga_session_id, item.item_id
      -- At one moment, the selection comes first.
      ORDER BY
        e.event_date, e.{{ events.order[:-1] | join(", e.") }},
        {{ ga4.takes_item_list("e.event_name") | indent(8) }},
        item.item_list_name, item.item_list_id, item.item_list_index
      ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW
    ) AS list
  FROM {{ events.id | identifier }} AS e
  CROSS JOIN UNNEST(e.items) AS item WITH OFFSET AS bqtools_offset
  WHERE e.event_date BETWEEN DATE_SUB(start_date, INTERVAL {{ lookback_days }} DAY) AND end_date
    AND e.user_pseudo_id IS NOT NULL AND e.ga_session_id IS NOT NULL
),

lists AS (
  SELECT event_id, item_index, list
  FROM selections
  WHERE takes_list AND DATE_DIFF(event_date, list.day, DAY) <= {{ lookback_days }}
),

{% endif %}
{{ "" if attribute else "WITH " }}item_rows AS (
  SELECT
    e.event_date,
    e.event_id,
    bqtools_offset AS item_index,
    e.event_name,
    e.{{ events.time }} AS event_time,
    {% for name, type in event_columns.items() %}
    {{ "e." if events.has(name) }}{{ events.column(name, type) }} AS {{ name.split(".") | last }},
    {% endfor %}
    item
  FROM {{ events.id | identifier }} AS e
  CROSS JOIN UNNEST(e.items) AS item WITH OFFSET AS bqtools_offset
  WHERE e.event_date BETWEEN start_date AND end_date
    {% if event_names %}
    AND e.event_name IN ({{ event_names | map("literal") | join(", ") }})
    {% endif %}
)

SELECT
  i.event_date,
  i.event_id,
  i.item_index,
  i.event_name,
  TIMESTAMP_MICROS(i.event_time) AS occurred_at,
  {{ ga4.session_id("i.user_pseudo_id", "i.ga_session_id") }} AS session_id,
  i.user_pseudo_id,
  i.ga_session_id,
  i.user_id,
  COALESCE(i.user_id, i.user_pseudo_id) AS merged_user_id,
  i.platform,
  i.stream_id,
  i.transaction_id,
  i.is_repeated_purchase,
  {% for field in item_fields %}
  {% set own = "i.item." ~ field | identifier %}
  {% set attributed = "IF(l.event_id IS NULL, %s, l.list.%s)" % (own, field) %}
  {% set value = attributed if attribute and field in list_fields else own %}
  {{ "IFNULL(%s, '(not set)')" % value if field in list_fields[:2] else value }} AS {{ field | identifier }},
  {% endfor %}
  i.data_is_final
FROM item_rows AS i
{% if attribute %}
LEFT JOIN lists AS l ON l.event_id = i.event_id AND l.item_index = i.item_index
{% endif %}
