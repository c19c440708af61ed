-- A transform is one SELECT that gives the rows from start_date to end_date, both included.
SELECT
  order_date,
  order_id,
  UPPER(country) AS country,
  amount
FROM {{ source }}
WHERE order_date BETWEEN start_date AND end_date
  AND status != 'cancelled'
