SELECT customer_id, MIN(order_date) AS first_order_date, COUNT(*) AS orders, SUM(amount) AS revenue
FROM {{ ref('orders') }}
GROUP BY customer_id
