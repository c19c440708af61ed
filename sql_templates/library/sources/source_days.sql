/*
Internal: unpacks an observation into a row for each source and date. A month or a year stands for each of its days.

`first_date` and `last_date` are the days of the flow that the rows fall on. They differ from the source's date where
the source is partitioned by UTC time and the flow has another time zone.
*/
{% import 'library/types.sql' as types %}
{% import 'library/sources/kinds.sql' as kinds %}
{% import 'library/sources/packing.sql' as packing %}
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
      DATE_ADD(DATE '0001-01-01', INTERVAL part.day_number DAY) AS first_day,
      part.days,
      {{ packing.text('part.kind', kinds.names) }} AS kind,
      IF(part.is_negative = 1, -part.version - 1, part.version) AS version,
      part.row_count,
      part.hours,
      DIV(part.size_bytes, part.days) AS size_bytes,
      TIMESTAMP_MILLIS(NULLIF(part.modified_at, 0)) AS modified_at,
      IFNULL({{ packing.text('part.says', packing.sayings) }} = 'streaming', FALSE) AS is_streaming,
      NULLIF({{ packing.text('part.says', packing.sayings) }}, 'streaming') AS upstream_says,
      TIMESTAMP_MILLIS(part.whole_since) AS whole_since,
      {{ packing.text('part.lacks_column', packing.lacks) }} AS lacks_column
    FROM (
      {{ packing.unpacked('p_observation.inputs') | indent(6) }}
    ) AS part
    INNER JOIN (SELECT f.*, position FROM UNNEST(p_observation.sources) AS f WITH OFFSET AS position) AS facts
      ON part.position = facts.position
    WHERE facts.is_versioned
  )
  CROSS JOIN UNNEST(GENERATE_DATE_ARRAY(first_day, DATE_ADD(first_day, INTERVAL days - 1 DAY))) AS source_date
)
