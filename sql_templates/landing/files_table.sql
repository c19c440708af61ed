{# The row without an object_name is the lock. It comes with the table, because only an UPDATE can lock. #}
CREATE TABLE IF NOT EXISTS {{ table | identifier }}
OPTIONS (
  description = {{ ("The fingerprints of the files of " ~ destination ~ ". Managed by bqtools.") | literal }},
  labels = [('bqtools_format', '1')],
  expiration_timestamp = NULL
)
AS SELECT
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
