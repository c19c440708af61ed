{# For each destination, its last run, last success and last failure. #}
{% import 'library/types.sql' as types %}
WITH logged AS (
  SELECT * FROM {{ log | identifier }}
  -- A log of format 1 has no findings.
  FULL UNION ALL BY NAME
  SELECT CAST([] AS {{ types.listed_findings }}) AS findings
),

runs AS (
  SELECT
    destination_id,
    STRUCT(
      started_at, finished_at, status, execution_mode, IFNULL(ARRAY_LENGTH(reasons), 0) AS date_count,
      rows_written, bytes_billed, job_id, error,
      ARRAY(SELECT DISTINCT f.code FROM UNNEST(findings) AS f WHERE f.level = 'error' ORDER BY 1) AS error_codes
    ) AS run
  FROM logged
  WHERE destination_id IN ({{ tables | map("literal") | join(", ") }}) AND status != 'skipped'
)

SELECT
  destination_id,
{% for name, condition in [
  ("last_run", "TRUE"), ("last_success", "run.status != 'failed'"), ("last_failure", "run.status = 'failed'")
] %}
  ARRAY_AGG(IF({{ condition }}, run, NULL) IGNORE NULLS ORDER BY run.finished_at DESC LIMIT 1)[SAFE_OFFSET(0)]
    AS {{ name }}{{ "," if not loop.last }}
{% endfor %}
FROM runs
GROUP BY destination_id
