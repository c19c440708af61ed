{#
Compare the table with the export, date by date. The text of parameters, the largest part of an export, is not read:
where a session id or a purchase's value is text, the export gives a bound in place of a figure.
`trusted` holds the table's columns that still have the export's values.
#}
{% import "ga4/macros.sql" as ga4 %}
{% import "ga4/events/shards.sql" as shards %}
{% set identity = ["event_timestamp", "event_name", "user_pseudo_id"] | select("in", trusted) | join(", ") %}
{% set event_key = "TO_JSON_STRING(STRUCT(%s))" % (identity or "event_date") if model.deduplicate else "''" %}
{% set by_item = "items" in trusted and "event_name" in trusted %}
{% set day = "item_id IS NULL AND table_events > 0 AND export_events > 0" %}
{% set item = "item_id IS NOT NULL AND is_comparable" %}
{# Sums of floats depend on their order, so money may differ by a rounding error. #}
{% set differs = " AND ABS(table_{0} - export_{0}) > 0.005 + 1e-9 * ABS(export_{0})" %}
{% set violations = [
  (true, "MISSING_DAY", "events", "item_id IS NULL AND table_events = 0 AND (is_daily OR due_events > 0)"),
  (true, "EXTRA_DAY", "events", "item_id IS NULL AND export_events = 0"),
  (true, "EVENT_COUNT_MISMATCH", "events", day ~ " AND is_daily AND table_events != export_events"),
  (true, "NON_FINAL_EXCESS_EVENTS", "events", day ~ " AND NOT is_daily AND table_events > export_events"),
  (true, "NON_FINAL_MISSING_EVENTS", "events", day ~ " AND NOT is_daily AND table_events < 0.99 * due_events"),
  ("session_id" in trusted, "SESSION_COUNT_MISMATCH", "sessions",
    day ~ " AND is_daily AND table_sessions NOT BETWEEN export_sessions AND export_sessions + text_sessions"),
  ("ecommerce" in trusted, "PURCHASE_REVENUE_MISMATCH", "revenue",
    day ~ " AND is_daily AND text_revenues = 0" ~ differs.format("revenue")),
  ("items" in trusted, "ITEM_REVENUE_MISMATCH", "item_revenue", day ~ " AND is_daily" ~ differs.format("item_revenue")),
  (by_item, "ITEM_REVENUE_MISMATCH_BY_ID", "item_revenue", item ~ differs.format("item_revenue")),
  (by_item, "ITEM_COUNT_MISMATCH_BY_ID", "items", item ~ " AND table_items != export_items"),
] %}
{% set items %}
ARRAY(
  SELECT AS STRUCT CAST(item.item_id AS STRING) AS id, {{ ga4.finite("CAST(item.item_revenue AS FLOAT64)") }} AS amount
  FROM UNNEST(items) AS item WITH OFFSET AS item_index
  ORDER BY item_index
)
{%- endset %}
WITH scanned_events AS (
{% for wildcard in wildcards %}
{% if not loop.first %}
  UNION ALL
{% endif %}
{% filter indent(2, true) %}
{% call shards.scan(wildcard, [export.ecommerce]) %}
event_timestamp,
event_name,
user_pseudo_id,
-- -1 and NaN stand for a value that is text.
{{ ga4.first_param("COALESCE(param.value.int_value, -1)", "'ga_session_id'") }} AS session_number,
IF(event_name = 'purchase', COALESCE(
  {{ ga4.finite("CAST(JSON_VALUE(TO_JSON(ecommerce), '$.purchase_revenue') AS FLOAT64)") }},
  {{ ga4.first_param(
    "COALESCE(param.value.double_value, param.value.float_value, param.value.int_value, CAST('nan' AS FLOAT64))",
    "'value'",
  ) | indent(2) }}
), NULL) AS revenue,
{{ items }} AS items
{% endcall +%}
{% endfilter %}
{% endfor %}
),

best_events AS (
  {{ shards.best("scanned_events", wildcards) | trim | indent(2) }}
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
{% if model.excluded_events %}
  WHERE COALESCE(event_name, '') NOT IN ({{ model.excluded_events | map("literal") | join(", ") }})
{% endif %}
  FULL UNION ALL BY NAME
  -- The filter stands outside, where no column of the table can hide start_date or end_date.
  SELECT * FROM (
    SELECT
      'table' AS side,
      event_date,
{% for column, sql in [
  ("event_name", "event_name = 'purchase' AS is_purchase"), ("session_id", "session_id"),
  ("ecommerce", "ecommerce.purchase_revenue AS revenue"), ("items", items ~ " AS items"),
] if column in trusted %}
      {{ sql | indent(6) }},
{% endfor %}
      {{ event_key }} AS event_key
    FROM {{ destination | identifier }} AS destination_rows
  )
  WHERE event_date BETWEEN start_date AND end_date
),

-- These few columns cannot tell a copy from a near copy, so under `deduplicate` both sides count each value once.
counted AS (
  SELECT
    *,
{% for name, value in [("event", ""), ("revenue", ", TO_JSON_STRING(revenue)"), ("items", ", TO_JSON_STRING(items)")] %}
    {{ "ROW_NUMBER() OVER (PARTITION BY side, event_date, event_key%s) = 1" % value if model.deduplicate else "TRUE" }}
      AS counts_{{ name }}{{ "," if not loop.last }}
{% endfor %}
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
{% for is_on, name, figure, condition in violations if is_on %}
  STRUCT(
    IF({{ condition }}, '{{ name }}', NULL) AS violation,
    CAST(table_{{ figure }} AS FLOAT64) AS table_value, CAST(export_{{ figure }} AS FLOAT64) AS export_value
  ){{ "," if not loop.last }}
{% endfor %}
]) AS found
WHERE found.violation IS NOT NULL
