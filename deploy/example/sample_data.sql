-- The tables that the example reads. Any dataset like them will do.
CREATE SCHEMA IF NOT EXISTS `acme-data.raw` OPTIONS (location = 'EU');

CREATE TABLE `acme-data.raw.erased_customers` (customer_id_hash BYTES);

CREATE TABLE `acme-data.raw.orders_20260101` AS
SELECT 1 AS order_id, 'c1' AS customer_id, NUMERIC '10' AS amount, TIMESTAMP '2026-01-01 09:00:00' AS updated_at
UNION ALL SELECT 1, 'c1', NUMERIC '12', TIMESTAMP '2026-01-01 09:30:00'
UNION ALL SELECT 2, 'c2', NUMERIC '30', TIMESTAMP '2026-01-01 14:00:00';

CREATE TABLE `acme-data.raw.orders_20260102` AS
SELECT 3 AS order_id, 'c2' AS customer_id, NUMERIC '5' AS amount, TIMESTAMP '2026-01-02 08:00:00' AS updated_at
UNION ALL SELECT 4, 'c3', NUMERIC '7', TIMESTAMP '2026-01-02 19:00:00';
