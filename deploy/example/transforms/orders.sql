WITH latest AS (
  SELECT {{ bqtools.shard_date() }} AS order_date, order_id, customer_id, product_id, quantity
  FROM {{ source }}
  WHERE
    {{ bqtools.shard_filter() }}
    -- People who asked to be forgotten stay out of every rebuild.
    AND NOT EXISTS (
      SELECT 1 FROM `acme-data.raw.erased_customers` AS erased
      WHERE erased.customer_id_hash = SHA256(customer_id)
    )
  QUALIFY ROW_NUMBER() OVER (PARTITION BY _TABLE_SUFFIX, order_id ORDER BY updated_at DESC) = 1
)

-- A corrected price rebuilds only the dates on which that product was sold.
SELECT order_date, order_id, customer_id, product_id, quantity * price AS amount
FROM latest
LEFT JOIN {{ ref('products') }} USING (product_id)
