{# For which moments around a day a condition holds. It reads no table.

The condition names `moment`, and either `start_date` and `end_date` or `anchor`, a moment of that day. The first and
last moment of a day stand for all of it. Each day is also tried as the middle of a range, which must take in no less.
The year around each of the `named_days` is tried however far it lies from the day. #}
{% set zone = zone | literal %}
{% macro ends_of(day, zones) -%}
[{% for each in zones %}TIMESTAMP({{ day }}, {{ each }}), TIMESTAMP_SUB(TIMESTAMP({{ day }} + 1, {{ each }}), INTERVAL 1 SECOND){{ ", " if not loop.last }}{% endfor %}]
{%- endmacro %}
{% set own_zone = zone if is_utc else "'UTC'" %}
WITH days AS (
  SELECT day, margin, day - margin AS start_date, day + margin AS end_date, anchor
  FROM UNNEST({{ days | literal }}) AS day
  CROSS JOIN UNNEST([0, 1]) AS margin
  CROSS JOIN UNNEST({{ ends_of("day", [zone]) if is_anchor_timed else "[TIMESTAMP(day, 'UTC')]" }}) AS anchor
),

moments AS (
  SELECT days.*, moment
  FROM days
  CROSS JOIN
    UNNEST(
      ARRAY_CONCAT(
        {% for named in named_days %}
        GENERATE_DATE_ARRAY({{ named | literal }} - 366, {{ named | literal }} + 366),
        {% endfor %}
        GENERATE_DATE_ARRAY(day - {{ edge + 1 }}, day + {{ edge + 1 }})
      )
    ) AS other_day
  CROSS JOIN
    UNNEST(
      {{ ends_of("other_day", ["'UTC'", own_zone] | unique) if is_timed else "[TIMESTAMP(other_day, 'UTC')]" }}
    ) AS moment
),

passed AS (
  SELECT
    day,
    MIN(IF(margin = 0, moment, NULL)) AS first_moment,
    MAX(IF(margin = 0, moment, NULL)) AS last_moment,
    COUNT(DISTINCT moment) > COUNT(DISTINCT IF(margin = 1, moment, NULL)) AS skips
  FROM moments
  WHERE {{ condition }}
  GROUP BY day
)

SELECT
  MAX(DATE_DIFF(day, DATE(first_moment, {{ own_zone }}), DAY)) AS back,
  MAX(DATE_DIFF(DATE(last_moment, {{ own_zone }}), day, DAY)) AS ahead,
  MAX(
    DATE_DIFF(day, DATE(TIMESTAMP_ADD(TIMESTAMP(DATE(first_moment)), INTERVAL 86399 SECOND), {{ own_zone }}), DAY)
  ) AS window_back,
  MAX(DATE_DIFF(DATE(TIMESTAMP(DATE(last_moment)), {{ own_zone }}), day, DAY)) AS window_ahead,
  MAX(DIV(TIMESTAMP_DIFF(last_moment, first_moment, SECOND), 86400)) AS spread,
  MAX(IF(skips, 1, 0)) AS skips
FROM passed
