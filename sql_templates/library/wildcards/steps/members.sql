-- Each table, once for every way to read it: each wildcard from the widest to the narrowest, and then by its own name.
-- The giver is the table whose schema that way takes.
SELECT
  *,
  FIRST_VALUE(table_name) OVER newest_first AS giver_name,
  FIRST_VALUE(format_key) OVER newest_first AS giver_key,
  FIRST_VALUE(is_shard) OVER newest_first AS giver_is_shard,
  creation_time = MAX(creation_time) OVER (PARTITION BY reader) AS is_newest
FROM (
  SELECT
    described.*,
    reader_length,
    IF(reader_length > LENGTH(table_name), table_name, CONCAT(LEFT(table_name, reader_length), '*')) AS reader
  FROM described, UNNEST(GENERATE_ARRAY(LENGTH(@prefix), LENGTH(table_name) + 1)) AS reader_length
)
WINDOW newest_first AS (PARTITION BY reader ORDER BY creation_time DESC, table_name DESC)
