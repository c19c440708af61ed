CREATE TABLE IF NOT EXISTS {{ files | identifier }}
DEFAULT COLLATE ''
OPTIONS (
  description = {{ ("The fingerprints of the files of " ~ destination ~ ". Managed by bqtools.") | literal }},
  labels = [('bqtools_format', '1')],
  expiration_timestamp = TIMESTAMP '9999-01-01'
)
AS
-- The row with neither a name nor a date is the lock. It comes with the table, because only an UPDATE can lock.
SELECT
  CAST(NULL AS STRING) AS store,
  CAST(NULL AS STRING) AS object_name,
  CAST(NULL AS STRING) AS version,
  CAST(NULL AS INT64) AS size,
  CAST(NULL AS DATE) AS file_date,
  CAST(NULL AS INT64) AS events,
  CAST(NULL AS STRING) AS events_field,
  CAST(NULL AS STRING) AS landing_id,
  CAST(NULL AS STRING) AS error,
  CURRENT_TIMESTAMP() AS recorded_at
UNION ALL
-- If this table was dropped, files that are already in the raw table must replace their rows, not add to them.
SELECT store, object_name, NULL, NULL, file_date, COUNT(*), NULL, NULL, NULL, CURRENT_TIMESTAMP()
FROM {{ raw | identifier }}
GROUP BY store, object_name, file_date
