{% import 'files/landing/first_landed.sql' as landed %}
-- The state of the raw table, as run_flow reads that of any source. From it, run_flow tells a date whose files have
-- shrunk from one whose rows the raw table has lost.
CREATE OR REPLACE VIEW {{ dates | identifier }}
OPTIONS (
  description = {{ ("The events on each date of " ~ raw ~ ". Managed by bqtools.") | literal }},
  labels = [('bqtools_format', '1')],
  expiration_timestamp = TIMESTAMP '9999-01-01'
)
AS
SELECT
  known.file_date AS partition_date,
  SUM(known.events) AS row_count,
  {{ landed.first('known') | indent(2) }} AS table_created_at
FROM {{ files | identifier }} AS known
WHERE known.file_date IS NOT NULL
GROUP BY known.file_date
