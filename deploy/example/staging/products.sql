SELECT id AS product_id, TRIM(name) AS name, CAST(price_cents AS NUMERIC) / 100 AS price
FROM `acme-data.raw.products`
