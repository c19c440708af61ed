-- Twenty made-up orders a day, for the last seven days.
SELECT
  DATE_SUB(CURRENT_DATE(), INTERVAL DIV(order_id - 1, 20) DAY) AS order_date,
  order_id,
  CASE MOD(order_id, 3) WHEN 0 THEN 'fi' WHEN 1 THEN 'de' ELSE 'jp' END AS country,
  IF(MOD(order_id, 10) = 0, 'cancelled', 'paid') AS status,
  10 + MOD(order_id * 37, 150) AS amount
FROM UNNEST(GENERATE_ARRAY(1, 140)) AS order_id
