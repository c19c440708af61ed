-- The tables that the example reads. Any dataset like them will do.
CREATE SCHEMA IF NOT EXISTS `acme-data.raw` OPTIONS (location = 'EU');

CREATE TABLE `acme-data.raw.erased_customers` (customer_id_hash BYTES);

CREATE TABLE `acme-data.raw.products` AS
SELECT 'mug' AS id, 'Mug ' AS name, 600 AS price_cents
UNION ALL SELECT 'pot', 'Teapot', 3000
UNION ALL SELECT 'tea', 'Tea', 500
UNION ALL SELECT 'jam', 'Jam', 700;

CREATE TABLE `acme-data.raw.customers` AS
SELECT 'c1' AS customer_id, 'fi' AS country, TIMESTAMP '2025-11-02 10:00:00' AS updated_at
UNION ALL SELECT 'c1', 'se', TIMESTAMP '2025-12-20 16:00:00'
UNION ALL SELECT 'c2', 'fi', TIMESTAMP '2026-01-01 13:00:00'
UNION ALL SELECT 'c3', 'de', TIMESTAMP '2026-01-02 18:00:00';

CREATE TABLE `acme-data.raw.refunds` PARTITION BY DATE(refunded_at) AS
SELECT TIMESTAMP '2026-01-02 12:00:00' AS refunded_at, 1 AS order_id, 600 AS amount_cents;

CREATE TABLE `acme-data.raw.orders_20260101` AS
SELECT
  1 AS order_id, 'c1' AS customer_id, 'mug' AS product_id, 1 AS quantity, TIMESTAMP '2026-01-01 09:00:00' AS updated_at
UNION ALL SELECT 1, 'c1', 'mug', 2, TIMESTAMP '2026-01-01 09:30:00'
UNION ALL SELECT 2, 'c2', 'pot', 1, TIMESTAMP '2026-01-01 14:00:00';

CREATE TABLE `acme-data.raw.orders_20260102` AS
SELECT
  3 AS order_id, 'c2' AS customer_id, 'tea' AS product_id, 1 AS quantity, TIMESTAMP '2026-01-02 08:00:00' AS updated_at
UNION ALL SELECT 4, 'c3', 'jam', 1, TIMESTAMP '2026-01-02 19:00:00';
