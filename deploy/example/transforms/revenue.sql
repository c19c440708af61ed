WITH days AS (
  SELECT order_date, COUNT(*) AS orders, SUM(amount) AS revenue
  FROM {{ source }}
  WHERE {{ bqtools.date_filter("order_date") }}
  GROUP BY order_date
),

weeks AS (
  SELECT
    *,
    SUM(revenue) OVER (ORDER BY UNIX_DATE(order_date) RANGE BETWEEN 6 PRECEDING AND CURRENT ROW) AS revenue_7_days
  FROM days
)

SELECT * FROM weeks
WHERE {{ bqtools.in_range("order_date") }}
