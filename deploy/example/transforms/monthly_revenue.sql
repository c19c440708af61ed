-- A month's row lies on its first day, and reads the 30 days after it.
SELECT DATE_TRUNC(order_date, MONTH) AS month, COUNT(DISTINCT customer_id) AS customers, SUM(amount) AS revenue
FROM {{ source }}
WHERE order_date BETWEEN start_date AND LAST_DAY(end_date)
GROUP BY month
HAVING month BETWEEN start_date AND end_date
