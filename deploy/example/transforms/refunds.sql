SELECT refund_date, COUNT(*) AS refunds, SUM(amount) AS amount
FROM {{ source }}
WHERE {{ bqtools.in_range("refund_date") }}
GROUP BY refund_date
