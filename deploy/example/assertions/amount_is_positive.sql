SELECT order_date, order_id, amount
FROM {{ destination }}
WHERE {{ bqtools.in_range("order_date") }} AND amount <= 0
