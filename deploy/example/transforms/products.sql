SELECT product_id, name, price, IF(price < 10, 'budget', 'premium') AS price_band
FROM {{ ref('stg_products') }}
