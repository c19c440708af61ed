{# The purchases and refunds of the events table, with only what ga4_transactions needs. #}
SELECT
  event_date,
  event_name,
  event_id,
  {{ events.time }} AS event_timestamp,
  ecommerce.transaction_id,
  {% for column, type in {"user_pseudo_id": "STRING", "ga_session_id": "INT64", "user_id": "STRING"}.items() %}
  {{ events.column(column, type) }} AS {{ column }},
  {% endfor %}
  {{ events.column("platform") }} AS platform,
  {{ events.column("stream_id") }} AS stream_id,
  {{ params.currency }} AS currency,
  {% for field in purchase_fields + refund_fields %}
  ecommerce.{{ field }},
  {% endfor %}
  {{ events.column("data_is_final", "BOOL") }} AS data_is_final
FROM {{ events.id | identifier }}
WHERE event_date BETWEEN start_date AND end_date AND event_name IN ('purchase', 'refund')
