SELECT
  STRUCT(
    IFNULL(
      STRING_AGG(
        IF(days = 1, FORMAT('%t %d %d', partition_date, row_count, IFNULL(UNIX_MILLIS(modified_at), 0)), NULL), ';'
      ),
      ''
    ) AS partitions,
    MIN(partition_date) AS first_date,
    (SELECT MAX(t.created_at) FROM tables AS t) AS created_at,
    (SELECT MAX(t.modified_at) FROM tables AS t) AS modified_at,
    (
      SELECT CAST(IFNULL(@expiry_days, MAX(SAFE_CAST(o.option_value AS FLOAT64))) * 86400 AS INT64)
      FROM table_options AS o
      WHERE o.option_name = 'partition_expiration_days'
    ) AS expiry_seconds,
    (SELECT MAX(d.revisions) FROM definitions AS d) AS definitions,
    (SELECT MAX(s.writer) FROM state AS s) AS writer,
    FALSE AS is_adoption
  ) AS inspection,
  (SELECT MIN(r.id) FROM sources_by_range AS r) AS source_by_range,
  COUNTIF(days > 1 OR NOT STARTS_WITH(other_id, '__')) = 0 AS is_by_day
FROM partitions
WHERE partition_date IS NOT NULL OR NOT STARTS_WITH(other_id, '__')
