-- The total of the day before, plus this day's orders.
SELECT start_date AS day, IFNULL(SUM(amount), 0) AS revenue_to_date
FROM (
  SELECT amount FROM {{ source }} WHERE order_date = start_date
  UNION ALL
  SELECT revenue_to_date FROM {{ destination }} WHERE day = start_date - 1
)
