{# One row a session, from the table of session days. #}
{% import "ga4/macros.sql" as ga4 %}
{% from "ga4/channels.sql" import channel_group %}
{% macro count(names) -%}
{% set listed = names | map("literal") | join(", ") %}
IFNULL((SELECT SUM(c.events) FROM UNNEST(event_counts) AS c WHERE c.name IN ({{ listed }})), 0)
{%- endmacro %}
-- The long window reads only these five columns.
WITH history AS (
  SELECT
    event_date,
    user_pseudo_id,
    ga_session_id,
    first_timestamp,
    traffic,
    LAG(event_date) OVER (PARTITION BY user_pseudo_id, ga_session_id ORDER BY event_date) AS previous_date
  FROM {{ days | identifier }}
  WHERE event_date BETWEEN DATE_SUB(start_date, INTERVAL {{ lookback_days }} DAY)
    AND DATE_ADD(end_date, INTERVAL {{ buffer_days }} DAY)
),

-- A day opens a session if its id was silent for the whole buffer before it, and takes in the buffer after it.
-- A day that no opening takes in stands alone. So a day's place depends on two buffers before it and no more.
placed AS (
  SELECT
    *,
    IFNULL(
      MAX(IF(DATE_DIFF(event_date, previous_date, DAY) <= {{ buffer_days }}, NULL, event_date)) OVER (
        PARTITION BY user_pseudo_id, ga_session_id
        ORDER BY UNIX_DATE(event_date) RANGE BETWEEN {{ buffer_days }} PRECEDING AND CURRENT ROW
      ),
      event_date
    ) AS session_date
  FROM history
),

visits AS (
  SELECT
    session_date,
    user_pseudo_id,
    ga_session_id,
    MAX(event_date) AS last_date,
    MIN(first_timestamp) AS first_timestamp,
    {{ ga4.aggregate_value("traffic", "first", "event_date") }} AS traffic,
    COUNTIF(DATE_DIFF(session_date, previous_date, DAY) BETWEEN 1 AND {{ lookback_days }}) > 0 AS is_continuation
  FROM placed
  GROUP BY session_date, user_pseudo_id, ga_session_id
),

attributed AS (
  SELECT
    *,
    LAST_VALUE(IF(traffic IS NULL, NULL, STRUCT(session_date AS day, traffic AS traffic)) IGNORE NULLS) OVER (
      PARTITION BY user_pseudo_id
      ORDER BY session_date, first_timestamp, ga_session_id ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW
    ) AS last_sourced
  FROM visits
),

days AS (
  SELECT
    * EXCEPT (first_timestamp, traffic, event_counts),
    (SELECT SUM(c.events) FROM UNNEST(event_counts) AS c) AS event_count,
    {% for column, names in counts.items() if names is not none %}
    {{ count(names) if names else 0 }} AS {{ column | identifier }},
    {% endfor %}
  FROM {{ days | identifier }}
  WHERE event_date BETWEEN start_date AND DATE_ADD(end_date, INTERVAL {{ buffer_days }} DAY)
),

sessions AS (
  SELECT
    a.session_date,
    a.user_pseudo_id,
    a.ga_session_id,
    ANY_VALUE(a.first_timestamp) AS first_timestamp,
    ANY_VALUE(a.is_continuation) AS is_continuation,
    ANY_VALUE(a.traffic) AS own,
    ANY_VALUE(
      IF(DATE_DIFF(a.session_date, a.last_sourced.day, DAY) <= {{ attribution_days }}, a.last_sourced.traffic, NULL)
    ) AS last_non_direct,
    MAX(d.last_timestamp) AS last_timestamp,
    MIN(d.session_number) AS session_number,
    LOGICAL_OR(d.session_engaged) AS session_engaged,
    SUM(d.engagement_time_msec) AS engagement_time_msec,
    SUM(d.event_count) AS event_count,
    {% for column, names in counts.items() %}
    {{ "CAST(NULL AS INT64)" if names is none else "SUM(d." ~ column | identifier ~ ")" }} AS {{ column | identifier }},
    {% endfor %}
    {% for column in ["landing_page", "client", "google_channel_group"] %}
    {{ ga4.aggregate_value("d." ~ column, "first", "d.event_date") }} AS {{ column }},
    {% endfor %}
    {% for column in ["exit_page", "user_id"] %}
    {{ ga4.aggregate_value("d." ~ column, "last", "d.event_date") }} AS {{ column }},
    {% endfor %}
    SUM(d.purchase_revenue) AS purchase_revenue,
    SUM(d.purchase_revenue_in_usd) AS purchase_revenue_in_usd,
    LOGICAL_AND(d.data_is_final) AS data_is_final
  FROM attributed AS a
  INNER JOIN days AS d
    ON d.user_pseudo_id = a.user_pseudo_id AND d.ga_session_id = a.ga_session_id
    AND d.event_date BETWEEN a.session_date AND a.last_date
  WHERE a.session_date BETWEEN start_date AND end_date
  GROUP BY a.session_date, a.user_pseudo_id, a.ga_session_id
),

labelled AS (
  SELECT
    *,
    {% for prefix, traffic in {"": "own", "last_non_direct_": "last_non_direct"}.items() %}
    IFNULL({{ traffic }}.source, '(direct)') AS {{ prefix }}source,
    IFNULL({{ traffic }}.medium, '(none)') AS {{ prefix }}medium,
    IFNULL({{ traffic }}.campaign, '(direct)') AS {{ prefix }}campaign,
    {% endfor %}
  FROM sessions
)

SELECT
  session_date,
  {{ ga4.session_id(session="ga_session_id") }} AS session_id,
  user_pseudo_id,
  ga_session_id,
  user_id,
  COALESCE(user_id, user_pseudo_id) AS merged_user_id,
  session_number,
  TIMESTAMP_MICROS(first_timestamp) AS session_start,
  TIMESTAMP_MICROS(last_timestamp) AS session_end,
  (last_timestamp - first_timestamp) / 1e6 AS duration_seconds,
  -- GA4's own flag, else its default rule.
  COALESCE(
    session_engaged,
    engagement_time_msec >= 10000 OR key_event_count > 0
    OR IFNULL(page_view_count, 0) + IFNULL(screen_view_count, 0) >= 2,
    FALSE
  ) AS is_engaged,
  CAST(engagement_time_msec / 1000 AS FLOAT64) AS engagement_seconds,
  event_count,
  {% for column in counts %}
  {{ column | identifier }},
  {% endfor %}
  landing_page,
  exit_page,
  {% for prefix in ["", "last_non_direct_"] %}
  {{ prefix }}source,
  {{ prefix }}medium,
  {{ prefix }}campaign,
  {{ channel_group(
    library, prefix ~ "source", prefix ~ "medium", prefix ~ "campaign", custom_channels, sources
  ) | indent(2) }} AS {{ prefix }}channel_group,
  {% endfor %}
  google_channel_group,
  client.device,
  client.geo,
  client.platform,
  client.stream_id,
  CAST(purchase_revenue AS FLOAT64) AS purchase_revenue,
  CAST(purchase_revenue_in_usd AS FLOAT64) AS purchase_revenue_in_usd,
  is_continuation,
  data_is_final
FROM labelled
