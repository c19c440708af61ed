-- The latest row of each customer.
SELECT customer_id, country, updated_at
FROM {{ ref('stg_customers') }}
QUALIFY ROW_NUMBER() OVER (PARTITION BY customer_id ORDER BY updated_at DESC) = 1
