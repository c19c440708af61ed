SELECT
  partition_date,
  IF(partition_date IS NULL, IFNULL(partition_id, ''), NULL) AS other_id,
  MAX(
    CASE LENGTH(partition_id)
      WHEN 4 THEN EXTRACT(DAYOFYEAR FROM LAST_DAY(partition_date, YEAR))
      WHEN 6 THEN EXTRACT(DAY FROM LAST_DAY(partition_date, MONTH))
      ELSE 1
    END
  ) AS days,
  IFNULL(SUM(total_rows), 0) AS row_count,
  IFNULL(BIT_OR(1 << SAFE_CAST(REGEXP_EXTRACT(partition_id, r'^\d{8}(\d\d)$') AS INT64)), 0) AS hours,
  IFNULL(SUM(total_logical_bytes), 0) AS size_bytes,
  MAX(last_modified_time) AS modified_at,
  BIT_XOR(
    FARM_FINGERPRINT(
      CONCAT(
        table_name, ' ', partition_id, ' ', CAST(total_rows AS STRING), ' ',
        IFNULL(CAST(UNIX_MICROS(last_modified_time) AS STRING), '')
      )
    )
  ) AS version
FROM (
  SELECT
    table_name, partition_id, total_rows, total_logical_bytes, last_modified_time,
    SAFE.PARSE_DATE(
      '%Y%m%d', LEFT(CONCAT(REGEXP_EXTRACT(partition_id, r'^(?:19|2[01])\d\d(?:\d\d){0,3}$'), '0101'), 8)
    ) AS partition_date
  FROM listed
  WHERE total_rows > 0 OR partition_id LIKE '%STREAMING%'
)
GROUP BY partition_date, other_id
