/*
Internal: unpacks an observation into a row for each source and date. A month or a year stands for each of its days.

`first_date` and `last_date` are the days of the flow that the rows fall on. They differ from the source's date where
the source is partitioned by UTC time and the flow has another time zone.
*/
{% import 'library/types.sql' as types %}
{% import 'library/sources/kinds.sql' as kinds %}
CREATE OR REPLACE TABLE FUNCTION `{{ library }}.source_days`(p_observation {{ types.observation }}, p_time_zone STRING)
OPTIONS (description = {{ description | literal }})
AS (
  SELECT
    * EXCEPT (is_utc, first_day),
    IF(is_utc, DATE(TIMESTAMP(source_date, 'UTC'), p_time_zone), source_date) AS first_date,
    IF(
      is_utc, DATE(TIMESTAMP_ADD(TIMESTAMP(source_date, 'UTC'), INTERVAL 86399 SECOND), p_time_zone), source_date
    ) AS last_date
  FROM (
    SELECT
      facts.source,
      facts.is_utc,
      facts.lookback_days,
      facts.lookahead_days,
      DATE_FROM_UNIX_DATE(CAST(part[OFFSET(1)] AS INT64)) AS first_day,
      CAST(part[OFFSET(2)] AS INT64) AS days,
      {{ kinds.names | literal }}[SAFE_ORDINAL(CAST(part[OFFSET(3)] AS INT64))] AS kind,
      CAST(part[OFFSET(4)] AS INT64) AS version,
      CAST(CONCAT('0x', part[OFFSET(5)]) AS INT64) AS row_count,
      CAST(CONCAT('0x', part[OFFSET(6)]) AS INT64) AS hours,
      DIV(CAST(CONCAT('0x', part[OFFSET(7)]) AS INT64), CAST(part[OFFSET(2)] AS INT64)) AS size_bytes,
      TIMESTAMP_MILLIS(NULLIF(CAST(CONCAT('0x', part[OFFSET(8)]) AS INT64), 0)) AS modified_at,
      part[OFFSET(9)] = 's' AS is_streaming,
      CASE part[OFFSET(9)] WHEN 'b' THEN 'built' WHEN 'e' THEN 'edited' END AS upstream_says,
      TIMESTAMP_MILLIS(CAST(CONCAT('0x', part[OFFSET(10)]) AS INT64)) AS whole_since,
      CASE part[SAFE_OFFSET(11)] WHEN 't' THEN 'temporarily' WHEN 'p' THEN 'permanently' END AS lacks_column
    FROM (SELECT SPLIT(line, ' ') AS part FROM UNNEST(SPLIT(NULLIF(p_observation.inputs, ''), ';')) AS line)
    INNER JOIN (SELECT f.*, position FROM UNNEST(p_observation.sources) AS f WITH OFFSET AS position) AS facts
      ON CAST(part[OFFSET(0)] AS INT64) = facts.position
    WHERE facts.is_versioned
  )
  CROSS JOIN UNNEST(GENERATE_DATE_ARRAY(first_day, DATE_ADD(first_day, INTERVAL days - 1 DAY))) AS source_date
)
