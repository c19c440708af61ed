{# Reads two columns of the new rows, one of them NULL unless something failed, rather than the raw table again. #}
SELECT file_date, message, events, sample_file, sample_position, sample_value
FROM (
  SELECT
    file_date,
    JSON_VALUE(bqtools_problem, '$.message') AS message,
    COUNT(*) OVER (PARTITION BY file_date, JSON_VALUE(bqtools_problem, '$.message')) AS events,
    JSON_VALUE(bqtools_problem, '$.file') AS sample_file,
    CAST(JSON_VALUE(bqtools_problem, '$.position') AS INT64) AS sample_position,
    JSON_VALUE(bqtools_problem, '$.value') AS sample_value
  FROM {{ destination | identifier }}
  WHERE file_date BETWEEN start_date AND end_date AND bqtools_problem IS NOT NULL
)
QUALIFY ROW_NUMBER() OVER (PARTITION BY file_date, message ORDER BY sample_file, sample_position) = 1
