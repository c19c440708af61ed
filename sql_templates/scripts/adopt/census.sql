{# Each date of the old table: its rows, and what they say of their own age. #}
SELECT
  {{ day }} AS partition_date,
  COUNT(*) AS row_count,
  MIN({{ written_at or "CAST(NULL AS TIMESTAMP)" }}) AS written_at,
  IFNULL(LOGICAL_OR({{ is_provisional }}), FALSE) AS is_provisional
{{ source }}
GROUP BY 1
