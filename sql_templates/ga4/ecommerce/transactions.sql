{# One row a transaction, from the table of purchases and refunds. #}
{% import "ga4/macros.sql" as ga4 %}
{% set key = "transaction_id, lone_event_id" ~ (", user_pseudo_id" if per_user else "") %}
{% set opening_fields = [
  "event_id", "event_timestamp", "user_pseudo_id", "ga_session_id", "user_id", "platform", "stream_id", "currency",
] %}
WITH events AS (
  SELECT
    *,
    -- An event without a transaction id is a transaction of its own.
    IF(transaction_id IS NULL, event_id, NULL) AS lone_event_id
  FROM {{ events | identifier }}
  WHERE event_date BETWEEN DATE_SUB(start_date, INTERVAL {{ 2 * window_days }} DAY)
    AND DATE_ADD(end_date, INTERVAL {{ window_days }} DAY)
),

-- A purchase opens a transaction unless an earlier day in the window has the same one.
marked AS (
  SELECT
    *,
    event_name = 'purchase'
    {% if window_days %}
    AND COUNTIF(event_name = 'purchase') OVER (
      PARTITION BY {{ key }} ORDER BY UNIX_DATE(event_date) RANGE BETWEEN {{ window_days }} PRECEDING AND 1 PRECEDING
    ) = 0
    {% endif %}
    AS opens
  FROM events
),

placed AS (
  SELECT
    *,
    MAX(IF(opens, event_date, NULL)) OVER (
      PARTITION BY {{ key }} ORDER BY UNIX_DATE(event_date) RANGE BETWEEN {{ window_days }} PRECEDING AND CURRENT ROW
    ) AS purchase_date
  FROM marked
),

transactions AS (
  SELECT
    IFNULL(purchase_date, event_date) AS transaction_date,
    transaction_id,
    ARRAY_AGG(
      STRUCT(
        {% for field in opening_fields + purchase_fields %}
        {{ field }}{{ "," if not loop.last }}
        {% endfor %}
      )
      ORDER BY event_name = 'refund', event_date, event_timestamp, event_id LIMIT 1
    )[OFFSET(0)] AS opening,
    COUNTIF(event_name = 'purchase') AS purchase_event_count,
    COUNTIF(event_name = 'refund') AS refund_event_count,
    MAX(IF(event_name = 'refund', event_timestamp, NULL)) AS last_refund_timestamp,
    -- A sum of floats would depend on the order of the rows.
    {% for field in refund_fields %}
    SUM(IF(event_name = 'refund', SAFE_CAST({{ field }} AS NUMERIC), NULL)) AS {{ field }},
    {% endfor %}
    LOGICAL_AND(data_is_final) AS data_is_final
  FROM placed
  -- Past its purchase's window a refund gets a row of its own, and a repeat stays a repeat.
  WHERE purchase_date IS NOT NULL OR event_name = 'refund'
  GROUP BY transaction_date, {{ key }}
)

SELECT
  transaction_date,
  transaction_id,
  opening.event_id,
  TIMESTAMP_MICROS(opening.event_timestamp) AS transaction_timestamp,
  purchase_event_count > 0 AS is_purchase,
  {{ ga4.session_id("opening.user_pseudo_id", "opening.ga_session_id") }} AS session_id,
  opening.user_pseudo_id,
  opening.ga_session_id,
  opening.user_id,
  COALESCE(opening.user_id, opening.user_pseudo_id) AS merged_user_id,
  opening.platform,
  opening.stream_id,
  opening.currency,
  {% for field in purchase_fields %}
  IF(purchase_event_count > 0, opening.{{ field }}, NULL) AS {{ field }},
  {% endfor %}
  {% for unit in ["", "_in_usd"] %}
  CAST(refund_value{{ unit }} AS FLOAT64) AS refund_value{{ unit }},
  CAST(
    IF(purchase_event_count > 0, IFNULL(SAFE_CAST(opening.purchase_revenue{{ unit }} AS NUMERIC), 0), 0)
    - IFNULL(refund_value{{ unit }}, 0) AS FLOAT64
  ) AS net_revenue{{ unit }},
  {% endfor %}
  TIMESTAMP_MICROS(last_refund_timestamp) AS last_refund_timestamp,
  purchase_event_count,
  refund_event_count,
  data_is_final
FROM transactions
WHERE transaction_date BETWEEN start_date AND end_date
