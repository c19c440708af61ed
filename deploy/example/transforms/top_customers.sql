SELECT customer_id, country, revenue
FROM {{ ref('customer_lifetime') }}
LEFT JOIN {{ ref('customers') }} USING (customer_id)
QUALIFY RANK() OVER (ORDER BY revenue DESC) <= 100
