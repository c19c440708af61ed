-- From a source's state, run_flow learns that an old date has become empty, and has not merely expired.
CREATE VIEW IF NOT EXISTS {{ dates | identifier }}
OPTIONS (
  description = {{ ("The events on each date of " ~ raw ~ ". Managed by bqtools.") | literal }},
  labels = [('bqtools_format', '1')],
  expiration_timestamp = TIMESTAMP '9999-01-01'
)
AS
SELECT file_date AS partition_date, SUM(events) AS row_count
FROM {{ files | identifier }}
WHERE file_date IS NOT NULL
GROUP BY file_date
