SELECT
  order_date,
  country,
  COUNT(*) AS orders,
  COUNTIF(amount >= {{ large_order | literal }}) AS large_orders,
  SUM(amount) AS amount
FROM {{ source }}
WHERE order_date BETWEEN start_date AND end_date
GROUP BY order_date, country
