{#
The runs of some destinations in the last so many days, newest first. Runs in a row that built nothing and said the same
are folded into one row here, since a schedule logs thousands of them. It names only columns that every format has.
#}
WITH logged AS (
  SELECT
    destination_id, run_id, job_id, started_at, finished_at, status, execution_mode, reasons, rows_written,
    bytes_billed, warnings, error,
    IF(ARRAY_LENGTH(reasons) > 0, run_id, TO_JSON_STRING(STRUCT(status, error, warnings))) AS outcome
  FROM {{ log | identifier }}
  WHERE
    destination_id IN ({{ tables | map("literal") | join(", ") }})
    AND started_at >= TIMESTAMP_SUB(CURRENT_TIMESTAMP(), INTERVAL {{ days | literal }} DAY)
),

compared AS (
  SELECT
    *,
    outcome IS DISTINCT FROM LAG(outcome) OVER (PARTITION BY destination_id ORDER BY started_at, run_id) AS differs
  FROM logged
),

numbered AS (
  SELECT *, COUNTIF(differs) OVER (PARTITION BY destination_id ORDER BY started_at, run_id) AS fold
  FROM compared
)

SELECT
  destination_id,
  COUNT(*) AS run_count,
  MIN(started_at) AS first_started_at,
  IFNULL(SUM(bytes_billed), 0) AS total_bytes_billed,
  ARRAY_AGG(
    STRUCT(job_id, started_at, finished_at, status, execution_mode, reasons, rows_written, warnings, error)
    ORDER BY started_at DESC LIMIT 1
  )[OFFSET(0)] AS newest
FROM numbered
GROUP BY destination_id, fold
ORDER BY destination_id ASC, fold DESC
