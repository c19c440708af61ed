-- The fields of each format that the SQL may use. A struct's own fields follow it, so its type is cut short.
SELECT DISTINCT
  described.format_key,
  LOWER(field.field_path) AS path,
  REGEXP_EXTRACT(field.data_type, r'^(?:ARRAY<)?\w+') AS data_type
FROM listed_fields AS field
INNER JOIN described ON field.table_name = described.table_name
WHERE REGEXP_CONTAINS(LOWER(field.field_path), @used_pattern)
