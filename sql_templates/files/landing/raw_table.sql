CREATE TABLE IF NOT EXISTS {{ raw | identifier }} (
  file_date DATE,
  store STRING,
  object_name STRING,
  position INT64,
  data STRING
)
DEFAULT COLLATE ''
PARTITION BY file_date
CLUSTER BY object_name
OPTIONS (
  description = {{ ("The landed files of " ~ destination ~ ". Managed by bqtools.") | literal }},
  labels = [('bqtools_format', '1')]
);

-- CREATE ignores a NULL option, and so takes the dataset's default expiry.
ALTER TABLE {{ raw | identifier }} SET OPTIONS (expiration_timestamp = NULL, partition_expiration_days = NULL);
