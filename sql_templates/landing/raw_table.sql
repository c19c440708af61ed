CREATE TABLE IF NOT EXISTS {{ table | identifier }} (
  file_date DATE,
  store STRING,
  object_name STRING,
  position INT64,
  data STRING
)
PARTITION BY file_date
CLUSTER BY object_name
OPTIONS (
  description = {{ ("The landed files of " ~ destination ~ ". Managed by bqtools.") | literal }},
  labels = [('bqtools_format', '1')],
  expiration_timestamp = NULL,
  partition_expiration_days = NULL
)
