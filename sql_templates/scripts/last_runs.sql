{#
For each destination: its last run, last success and last failure, and the warnings about rows that it still holds. Such
a warning stands for a date until another run builds that date. A table or a view counts as one date, which is NULL.
#}
{% import 'library/types.sql' as types %}
WITH logged AS (
  SELECT * FROM {{ log | identifier }}
  WHERE destination_id IN ({{ tables | map("literal") | join(", ") }}) AND status != 'skipped'
  -- A log of format 1 has no findings.
  FULL UNION ALL BY NAME
  SELECT CAST([] AS {{ types.listed_findings }}) AS findings
),

runs AS (
  SELECT
    destination_id,
    STRUCT(
      started_at, finished_at, status, execution_mode,
      (SELECT COUNT(r.date) FROM UNNEST(reasons) AS r) AS date_count,
      rows_written, bytes_billed, job_id, error,
      ARRAY(SELECT DISTINCT f.code FROM UNNEST(findings) AS f WHERE f.level = 'error' ORDER BY 1) AS error_codes
    ) AS run
  FROM logged
  WHERE destination_id IS NOT NULL
),

last_runs AS (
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
),

last_builds AS (
  SELECT logged.destination_id, built.date AS built_date, MAX(logged.finished_at) AS finished_at
  FROM logged
  CROSS JOIN UNNEST(logged.reasons) AS built
  GROUP BY logged.destination_id, built_date
),

warned AS (
  SELECT
    logged.destination_id, logged.finished_at, f.code, f.message,
    ARRAY_AGG(DISTINCT last_builds.built_date IGNORE NULLS ORDER BY last_builds.built_date) AS dates
  FROM logged
  CROSS JOIN UNNEST(logged.findings) AS f
  LEFT JOIN UNNEST(f.ranges) AS span
  INNER JOIN last_builds
    ON logged.destination_id = last_builds.destination_id AND logged.finished_at = last_builds.finished_at
  WHERE
    f.level = 'warning' AND f.code IN ({{ codes | map("literal") | join(", ") }})
    AND IFNULL(last_builds.built_date BETWEEN span.start_date AND span.end_date, last_builds.built_date IS NULL)
  GROUP BY logged.destination_id, logged.finished_at, f.code, f.message
),

standing AS (
  SELECT
    destination_id,
    ARRAY_AGG(STRUCT(code, message, dates) ORDER BY finished_at DESC, message ASC) AS standing_warnings
  FROM warned
  GROUP BY destination_id
)

SELECT last_runs.*, standing.standing_warnings
FROM last_runs
LEFT JOIN standing ON last_runs.destination_id = standing.destination_id
