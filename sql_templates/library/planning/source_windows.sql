/*
Internal: for each output date that reads anything, the source versions in its window.
*/
{% import 'library/types.sql' as types %}
CREATE OR REPLACE TABLE FUNCTION `{{ library }}.source_windows`(
  p_source_dates {{ types.source_dates }}, p_lookback INT64, p_lookahead INT64
)
OPTIONS (description = {{ description | literal }})
AS (
  SELECT
    partition_date,
    ARRAY_AGG(STRUCT(s.source, s.source_date, s.kind, s.version) ORDER BY s.source, s.source_date, s.kind) AS inputs,
    MAX(s.modified_at) AS modified_at,
    LOGICAL_OR(s.is_streaming) AS is_streaming,
    LOGICAL_OR(s.source = 0 AND s.source_date = partition_date) AS has_own_input
  FROM
    UNNEST(p_source_dates) AS s,
    UNNEST(
      GENERATE_DATE_ARRAY(
        DATE_SUB(s.source_date, INTERVAL p_lookahead DAY), DATE_ADD(s.source_date, INTERVAL p_lookback DAY)
      )
    ) AS partition_date
  GROUP BY partition_date
)
