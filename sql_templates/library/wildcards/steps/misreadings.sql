-- What a table of one format loses when it is read in the giver's.
SELECT
  giver.format_key AS giver_key,
  own.format_key,
  MIN(own.path) AS misread_path,
  LOGICAL_OR(given.path IS NOT NULL) AS clashes
FROM (SELECT DISTINCT format_key FROM described) AS giver
CROSS JOIN used_fields AS own
LEFT JOIN used_fields AS given ON giver.format_key = given.format_key AND own.path = given.path
WHERE own.data_type IS DISTINCT FROM given.data_type
GROUP BY giver.format_key, own.format_key
