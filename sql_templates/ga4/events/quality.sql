{#
Compare the table with the export, date by date. The text of parameters, the largest part of an export, is not read:
where a session id or a purchase's value is text, the export gives a bound in place of a figure.
bqtools/ga4/events/quality.py makes the pieces, and lists the violations.
#}
{% import "ga4/macros.sql" as ga4 %}
{% from "ga4/events/shards.sql" import best_rows, shard_date, shard_rows %}
{% set items %}
ARRAY(
  SELECT AS STRUCT CAST(item.item_id AS STRING) AS id, {{ ga4.finite("CAST(item.item_revenue AS FLOAT64)") }} AS amount
  FROM UNNEST(items) AS item WITH OFFSET AS item_index
  ORDER BY item_index
)
{%- endset %}
WITH scanned_events AS (
  {% for shards in scanned_shards %}
  {% if not loop.first %}
  UNION ALL
  {% endif %}
  SELECT
    {{ shard_date("bqtools_shard") }} AS event_date,
    {{ ga4.export_type("bqtools_shard") }} AS export_type,
    event_timestamp,
    event_name,
    user_pseudo_id,
    -- -1 and NaN stand for a value that is text.
    {{ ga4.first_param("COALESCE(param.value.int_value, -1)", "'ga_session_id'") | indent(4) }} AS session_number,
    IF(event_name = 'purchase', COALESCE(
      {{ ga4.finite("CAST(JSON_VALUE(TO_JSON(ecommerce), '$.purchase_revenue') AS FLOAT64)") }},
      {{ ga4.first_param(
        "COALESCE(param.value.double_value, param.value.float_value, param.value.int_value, CAST('nan' AS FLOAT64))",
        "'value'",
      ) | indent(6) }}
    ), NULL) AS revenue,
    {{ items | indent(4) }} AS items
  FROM {{ shard_rows(shards, may_lack=["ecommerce"]) | indent(2) }}
  {% endfor %}
),

best_events AS (
  {{ best_rows(better) | trim | indent(2) }}
),

-- Both sides in one shape, so that each is scanned once.
both_sides AS (
  SELECT
    'export' AS side,
    event_date,
    event_name = 'purchase' AS is_purchase,
    {{ event_key }} AS event_key,
    {{ ga4.session_id(session="NULLIF(session_number, -1)") }} AS session_id,
    revenue,
    items,
    export_type = 'daily' AS is_daily,
    -- A streaming shard grows between the load and this check, so only its older events must be in the table.
    event_timestamp < UNIX_MICROS(TIMESTAMP_SUB(CURRENT_TIMESTAMP(), INTERVAL 1 HOUR)) AS is_due,
    session_number = -1 AS has_text_session
  FROM best_events
  {% if options.excluded_events %}
  WHERE COALESCE(event_name, '') NOT IN ({{ options.excluded_events | map("literal") | join(", ") }})
  {% endif %}
  FULL UNION ALL BY NAME
  -- The filter stands outside, where no column of the table can hide start_date or end_date.
  SELECT * FROM (
    SELECT
      'table' AS side,
      event_date,
      {% if "event_name" in trusted %}
      event_name = 'purchase' AS is_purchase,
      {% endif %}
      {% if "session_id" in trusted %}
      session_id,
      {% endif %}
      {% if "ecommerce" in trusted %}
      ecommerce.purchase_revenue AS revenue,
      {% endif %}
      {% if "items" in trusted %}
      {{ items | indent(6) }} AS items,
      {% endif %}
      {{ event_key }} AS event_key
    FROM {{ destination | identifier }} AS destination_rows
  )
  WHERE event_date BETWEEN start_date AND end_date
),

-- These few columns cannot tell a copy from a near copy, so under `deduplicate` both sides count each value once.
counted AS (
  SELECT
    *,
    {% if options.deduplicate %}
    ROW_NUMBER() OVER (PARTITION BY side, event_date, event_key) = 1
      AS counts_event,
    ROW_NUMBER() OVER (PARTITION BY side, event_date, event_key, TO_JSON_STRING(revenue)) = 1
      AS counts_revenue,
    ROW_NUMBER() OVER (PARTITION BY side, event_date, event_key, TO_JSON_STRING(items)) = 1
      AS counts_items
    {% else %}
    TRUE
      AS counts_event,
    TRUE
      AS counts_revenue,
    TRUE
      AS counts_items
    {% endif %}
  FROM both_sides
),

-- One row a date, with no item_id, and one for each item purchased on it.
totals AS (
  SELECT
    event_date,
    IF(by_item, COALESCE(item.id, ''), NULL) AS item_id,
    {% for side in ("table", "export") %}
    COUNTIF(side = '{{ side }}' AND counts_event AND COALESCE(item_index, 0) = 0) AS {{ side }}_events,
    COUNT(DISTINCT IF(side = '{{ side }}', session_id, NULL)) AS {{ side }}_sessions,
    COALESCE(SUM(IF(side = '{{ side }}' AND counts_revenue AND COALESCE(item_index, 0) = 0, revenue, NULL)), 0)
      AS {{ side }}_revenue,
    COUNTIF(side = '{{ side }}' AND counts_items AND item_index IS NOT NULL) AS {{ side }}_items,
    COALESCE(SUM(IF(side = '{{ side }}' AND counts_items, item.amount, NULL)), 0) AS {{ side }}_item_revenue,
    {% endfor %}
    COUNTIF(is_due AND counts_event AND COALESCE(item_index, 0) = 0) AS due_events,
    COUNTIF(has_text_session) AS text_sessions,
    COUNTIF(IS_NAN(revenue) OR IS_INF(revenue)) AS text_revenues,
    LOGICAL_OR(counted.is_daily) AS is_daily
  FROM counted
  LEFT JOIN UNNEST(items) AS item WITH OFFSET AS item_index ON TRUE
  CROSS JOIN UNNEST([FALSE, TRUE]) AS by_item
  WHERE event_date IS NOT NULL AND (NOT by_item OR (is_purchase AND item_index IS NOT NULL))
  GROUP BY event_date, item_id
),

compared AS (
  SELECT
    *,
    LOGICAL_OR(item_id IS NULL AND is_daily AND table_events > 0) OVER (PARTITION BY event_date) AS is_comparable
  FROM totals
)

SELECT event_date, found.violation, item_id, found.table_value, found.export_value
FROM compared
CROSS JOIN UNNEST([
  {% for each in violations %}
  STRUCT(
    IF({{ each.condition }}, '{{ each.name }}', NULL) AS violation,
    CAST(table_{{ each.figure }} AS FLOAT64) AS table_value, CAST(export_{{ each.figure }} AS FLOAT64) AS export_value
  ){{ "," if not loop.last }}
  {% endfor %}
]) AS found
WHERE found.violation IS NOT NULL
