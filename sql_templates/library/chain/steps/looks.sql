{% import 'library/chain/types.sql' as chain with context %}
-- A look for each flow. Its fingerprint also covers its entry in the list, and the library's code that runs it.
WITH items AS (
  SELECT position, item
  FROM UNNEST(@records) AS r WITH OFFSET AS position, UNNEST(SPLIT(r.watch.watched, '\n')) AS item
),

seen AS (
  SELECT
    i.position,
    IF(
      COUNT(v.item) = COUNT(v.version),
      BIT_XOR(FARM_FINGERPRINT(FORMAT('%s %t', i.item, v.version))),
      NULL
    ) AS versions_hash
  FROM items AS i
  LEFT JOIN versions AS v ON i.item = v.item
  GROUP BY i.position
),

flows AS (
  SELECT r.*, position FROM UNNEST(@records) AS r WITH OFFSET AS position
),

readings AS (
  SELECT f.position, ARRAY_AGG(DISTINCT i.position) AS readers
  FROM flows AS f
  CROSS JOIN (SELECT position, SUBSTR(item, STRPOS(item, ' ') + 1) AS id FROM items) AS i
  WHERE i.position > f.position AND {{ chain.covers('i.id', 'f.destination_id') }}
  GROUP BY f.position
)

SELECT
  ARRAY_AGG(
    STRUCT(
      watched_hash,
      fingerprint_now AS fingerprint,
      IFNULL(fingerprint_now = fingerprint AND CURRENT_TIMESTAMP() < idle_until, FALSE) AS is_idle,
      readers
    )
    ORDER BY position
  ) AS looks
FROM (
  SELECT
    f.position,
    f.fingerprint,
    f.watch.idle_until,
    FARM_FINGERPRINT(f.watch.watched) AS watched_hash,
    seen.versions_hash ^ f.entry_hash ^ FARM_FINGERPRINT('{{ code_hash("run_listed_flow") }}') AS fingerprint_now,
    IFNULL(readings.readers, []) AS readers
  FROM flows AS f
  LEFT JOIN seen ON f.position = seen.position
  LEFT JOIN readings ON f.position = readings.position
)
