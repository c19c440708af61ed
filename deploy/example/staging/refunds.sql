SELECT DATE(refunded_at) AS refund_date, order_id, CAST(amount_cents AS NUMERIC) / 100 AS amount
FROM `acme-data.raw.refunds`
