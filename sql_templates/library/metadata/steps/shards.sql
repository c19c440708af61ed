SELECT *
FROM (
  SELECT
    SAFE.PARSE_DATE('%Y%m%d', RIGHT(table_id, 8)) AS source_date,
    CASE LEFT(table_id, GREATEST(LENGTH(table_id) - 8, 0))
{% for kind, infix in shard_infixes.items() %}
      WHEN CONCAT(prefix, '{{ infix }}') THEN '{{ kind }}'
{% endfor %}
    END AS kind,
    table_id, row_count, size_bytes, TIMESTAMP_MILLIS(last_modified_time) AS modified_at
  FROM listed
  WHERE type = 1 AND REGEXP_CONTAINS(table_id, r'\d{8}$')
)
WHERE source_date IS NOT NULL AND kind IS NOT NULL
