/*
Internal: pairs each shard and partition with every date of the flow that reads it.
*/
{% import 'library/types.sql' as types %}
CREATE OR REPLACE TABLE FUNCTION `{{ library }}.source_windows`(
  p_observation {{ types.observation }}, p_options {{ types.options }}
)
OPTIONS (description = {{ description | literal }})
AS (
  SELECT partition_date, input.*
  FROM `{{ library }}.source_days`(p_observation, p_options.time_zone) AS input
  CROSS JOIN
    UNNEST(
      GENERATE_DATE_ARRAY(
        DATE_SUB(input.first_date, INTERVAL input.lookahead_days DAY),
        DATE_ADD(input.last_date, INTERVAL input.lookback_days DAY)
      )
    ) AS partition_date
  WHERE input.kind IS NOT NULL
)
