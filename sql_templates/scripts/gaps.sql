{# Whether a condition on `moment` takes in more for a range of two days than for each of them alone. It reads no table. #}
WITH calls AS (
  SELECT day, day + part.first_day AS start_date, day + part.last_day AS end_date
  FROM UNNEST({{ days | literal }}) AS day
  CROSS JOIN UNNEST([STRUCT(0 AS first_day, 0 AS last_day), STRUCT(1, 1), STRUCT(0, 1)]) AS part
),

moments AS (
  SELECT calls.*, TIMESTAMP_ADD(TIMESTAMP(other_day, 'UTC'), INTERVAL seconds SECOND) AS moment
  FROM calls
  CROSS JOIN UNNEST(GENERATE_DATE_ARRAY(day - 370, day + 370)) AS other_day
  CROSS JOIN UNNEST([0, 86399]) AS seconds
),

passed AS (
  SELECT LOGICAL_AND(start_date < end_date) AS is_missed
  FROM moments
  WHERE {{ condition }}
  GROUP BY day, moment
)

SELECT COUNTIF(is_missed) > 0 AS has_gaps
FROM passed
