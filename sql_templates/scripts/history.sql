{# For each destination, its last run, last success and last failure. #}
WITH runs AS (
  SELECT
    destination_id,
    STRUCT(
      started_at, finished_at, status, execution_mode, IFNULL(ARRAY_LENGTH(reasons), 0) AS date_count,
      rows_written, bytes_billed, job_id, error
    ) AS run
  FROM {{ log | identifier }}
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
