/*
Internal: sets the bytes that a batch read beside those that its calls of the transform should take. It gives NULL if a
source or lookup has a size that metadata does not tell.

One day of a monthly or yearly partition costs all of it. Metadata lags behind streaming, so such a date counts as the
largest of its source.
*/
{% import 'library/types.sql' as types %}
CREATE OR REPLACE TABLE FUNCTION `{{ library }}.measure_reading`(
  p_flow {{ types.flow }}, p_observation {{ types.observation }}, p_ranges {{ types.ranges }}, p_read_bytes INT64
)
OPTIONS (description = {{ description | literal }})
AS (
  WITH inputs AS (
    SELECT
      *,
      days * IF(is_streaming, MAX(size_bytes) OVER (PARTITION BY source), size_bytes) AS stored_bytes,
      CASE
        WHEN days = 1 THEN source_date
        WHEN days <= 31 THEN DATE_TRUNC(source_date, MONTH)
        ELSE DATE_TRUNC(source_date, YEAR)
      END AS stored_under
    FROM `{{ library }}.source_days`(p_observation, p_flow.options.time_zone)
  ),

  read_inputs AS (
    SELECT MAX(i.stored_bytes) AS stored_bytes
    FROM inputs AS i
    CROSS JOIN UNNEST(p_ranges) AS r
    WHERE
      DATE_DIFF(i.first_date, r.end_date, DAY) <= i.lookahead_days
      AND DATE_DIFF(r.start_date, i.last_date, DAY) <= i.lookback_days
    GROUP BY r.start_date, i.source, i.stored_under
  )

  SELECT
    IF(
      EXISTS(SELECT 1 FROM UNNEST(p_observation.sources) AS s WHERE NOT s.is_versioned)
      OR EXISTS(SELECT 1 FROM UNNEST(p_flow.dependencies) AS d WHERE d.kind = 'lookup' AND NOT d.is_versioned),
      NULL,
      STRUCT(
        p_read_bytes AS read_bytes,
        (SELECT IFNULL(SUM(read_inputs.stored_bytes), 0) FROM read_inputs) AS window_bytes,
        (SELECT IFNULL(SUM(d.size_bytes), 0) FROM UNNEST(p_flow.dependencies) AS d WHERE d.kind = 'lookup')
          AS lookup_bytes,
        (SELECT IFNULL(SUM(inputs.size_bytes), 0) FROM inputs) AS source_bytes,
        ARRAY_LENGTH(p_ranges) AS calls
      )
    ) AS reading
)
