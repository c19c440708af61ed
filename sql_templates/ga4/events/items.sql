{# One row an item, with its list attributed; then lookups are joined, and each event gets one array again. #}
{% import "ga4/macros.sql" as ga4 %}
{% set attribution = options.item_list_attribution %}
event_items AS (
  SELECT
    event_id,
    event_date,
    event_time,
    event_name,
    {% for name, sql in item_keys.items() %}
    {{ sql | indent(4) }} AS {{ name }},
    {% endfor %}
    {% if attribution %}
    LAST_VALUE(IF({{ ga4.gives_item_list("event_name", "item") | indent(4) }}, STRUCT(
      event_date AS chosen_date, event_time AS chosen_time,
      item.item_list_id AS item_list_id, item.item_list_name AS item_list_name, item.item_list_index AS item_list_index
    ), NULL) IGNORE NULLS) OVER (
      PARTITION BY
        {% if attribution.by_time %}
        user_pseudo_id,
        IF(user_pseudo_id IS NULL, event_id, NULL),
        {% else %}
        session_key,
        IF(session_id IS NULL, event_id, NULL),
        {% endif %}
        item.item_id
      ORDER BY
        event_date, {{ ga4.event_order("event_time") }},
        {{ ga4.takes_item_list("event_name") | indent(8) }},
        item.item_list_name, item.item_list_id, item.item_list_index
      ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW
    ) AS choice,
    {% endif %}
    item,
    item_index
  FROM sessionized_events
  CROSS JOIN UNNEST(items) AS item WITH OFFSET AS item_index
),

items_unnested AS (
  SELECT
    event_id,
    {% for name in item_keys %}
    {{ name }},
    {% endfor %}
    {% for name in item_fields %}
    {% if attribution and name in ("item_list_id", "item_list_name") %}
    COALESCE(IF(is_attributed, choice.{{ name }}, item.{{ name }}), placeholder) AS {{ name }},
    {% elif attribution and name == "item_list_index" %}
    IF(is_attributed, choice.item_list_index, item.item_list_index) AS item_list_index,
    {% else %}
    item.{{ name }},
    {% endif %}
    {% endfor %}
    item_index
  {% if attribution %}
  FROM (
    SELECT
      *,
      {{ ga4.takes_item_list("event_name") | indent(6) }}
        {% if attribution.by_time %}
        AND event_time - choice.chosen_time BETWEEN 0 AND {{ attribution.lookback_time_ms * 1000 }}
        {% endif %}
        AND DATE_DIFF(event_date, choice.chosen_date, DAY) <= {{ options.lookback_days }} AS is_attributed,
      IF(
        {{ ga4.takes_item_list("event_name") | indent(8) }}
          OR event_name IN ('view_item_list', 'select_item', 'view_promotion', 'select_promotion', 'refund'),
        '(not set)', NULL
      ) AS placeholder
    FROM event_items
  )
  {% else %}
  FROM event_items
  {% endif %}
),

items_rebuilt AS (
  SELECT
    base.event_id,
    ARRAY_AGG(STRUCT(
      {% for name, sql in item_lookups.columns.items() %}
      {{ sql }} AS {{ name | identifier }}{{ "," if not loop.last }}
      {% endfor %}
    ) ORDER BY base.item_index) AS items
  FROM items_unnested AS base
  {% for join in item_lookups.joins %}
  {{ join }}
  {% endfor %}
  GROUP BY base.event_id
),
