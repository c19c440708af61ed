-- The raw table gets a row whenever a customer changes.
SELECT customer_id, UPPER(country) AS country, updated_at
FROM `acme-data.raw.customers`
WHERE SHA256(customer_id) NOT IN (SELECT customer_id_hash FROM `acme-data.raw.erased_customers`)
