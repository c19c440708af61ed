{# One row for each session and day: everything that ga4_sessions needs from the events table. #}
{% import "ga4/macros.sql" as ga4 %}
{% import "ga4/sessions/traffic.sql" as traffic %}
{% set order = events.order %}
{% macro page(column) -%}
STRUCT(
  {% for field in ["hostname", "path", "query"] %}
  {{ events.column(column ~ "." ~ field) }} AS {{ field }}{{ "," if not loop.last }}
  {% endfor %}
)
{%- endmacro %}
WITH events AS (
  SELECT
    event_date,
    event_name,
    user_pseudo_id,
    ga_session_id,
    {{ order | join(", ") }},
    {{ events.column("user_id") }} AS user_id,
    {{ params.ga_session_number }} AS session_number,
    {{ params.session_engaged }} AS session_engaged,
    {{ params.engagement_time_msec }} AS engagement_time_msec,
    {{ page("page") | indent(4) }} AS page,
    {{ page("landing_page") | indent(4) }} AS landing_page,
    {{ traffic.touch(events, "collected_traffic_source", "page") | indent(4) }} AS touch,
    {{ traffic.touch(events, "session_first_traffic_source", "landing_page") | indent(4) }} AS opening_touch,
    -- GA4 flags the referrals that the property lists as unwanted, such as a return from a payment provider.
    {{ params.ignore_referrer }} IN ('true', '1')
      AND {{ events.column("collected_traffic_source.manual_medium") }} = 'referral' AS is_unwanted,
    {{ events.column("session_traffic_source_last_click.cross_channel_campaign.default_channel_group") }}
      AS google_channel_group,
    STRUCT(
      STRUCT(
        {{ events.column("device.category") }} AS category,
        {{ events.column("device.operating_system") }} AS operating_system,
        {{ events.column("device.web_info.browser") }} AS browser,
        {{ events.column("device.language") }} AS language
      ) AS device,
      STRUCT(
        {{ events.column("geo.country") }} AS country,
        {{ events.column("geo.region") }} AS region,
        {{ events.column("geo.city") }} AS city
      ) AS geo,
      {{ events.column("platform") }} AS platform,
      {{ events.column("stream_id") }} AS stream_id
    ) AS client,
    -- A sum of floats would depend on the order of the rows.
    SAFE_CAST({{ events.column("ecommerce.purchase_revenue", "FLOAT64") }} AS NUMERIC) AS purchase_revenue,
    SAFE_CAST({{ events.column("ecommerce.purchase_revenue_in_usd", "FLOAT64") }} AS NUMERIC)
      AS purchase_revenue_in_usd,
    {{ events.column("data_is_final", "BOOL") }} AS data_is_final
  FROM {{ events.id | identifier }}
  WHERE event_date BETWEEN start_date AND end_date AND user_pseudo_id IS NOT NULL AND ga_session_id IS NOT NULL
),

days AS (
  SELECT
    event_date,
    user_pseudo_id,
    ga_session_id,
    -- The events table holds one value of these four on all rows of a session and day.
    MAX(user_id) AS user_id,
    ANY_VALUE(landing_page) AS landing_page,
    IF(LOGICAL_OR(is_unwanted AND touch.source = opening_touch.source), NULL, ANY_VALUE(opening_touch))
      AS opening_touch,
    MAX(google_channel_group) AS google_channel_group,
    MIN({{ events.time }}) AS first_timestamp,
    MAX({{ events.time }}) AS last_timestamp,
    MIN(session_number) AS session_number,
    LOGICAL_OR(session_engaged > 0) AS session_engaged,
    -- Anyone can send a value large enough to overflow a sum of integers.
    SUM(CAST(engagement_time_msec AS NUMERIC)) AS engagement_time_msec,
    ARRAY_AGG(IFNULL(event_name, '')) AS event_names,
    {{ ga4.aggregate_value("client", "first", order) }} AS client,
    -- GA4 may put a placeholder on its own two events where the page view has the campaign's name.
    {{ ga4.aggregate_value(
      "IF(is_unwanted, NULL, touch)", "first", ["event_name IN ('session_start', 'first_visit')"] + order
    ) }} AS first_touch,
    {{ ga4.aggregate_value("IF(page.path IS NULL, NULL, page)", "last", ["event_name = 'page_view'"] + order) }}
      AS exit_page,
    SUM(IF(event_name = 'purchase', purchase_revenue, NULL)) AS purchase_revenue,
    SUM(IF(event_name = 'purchase', purchase_revenue_in_usd, NULL)) AS purchase_revenue_in_usd,
    LOGICAL_AND(data_is_final) AS data_is_final
  FROM events
  GROUP BY event_date, user_pseudo_id, ga_session_id
),

{{ traffic.steps("days") }}

SELECT
  event_date,
  user_pseudo_id,
  ga_session_id,
  first_timestamp,
  traffic,
  last_timestamp,
  user_id,
  session_number,
  session_engaged,
  engagement_time_msec,
  ARRAY(
    SELECT AS STRUCT name, COUNT(*) AS events FROM UNNEST(event_names) AS name GROUP BY name ORDER BY name
  ) AS event_counts,
  IF(landing_page.path IS NULL, NULL, landing_page) AS landing_page,
  exit_page,
  google_channel_group,
  client,
  purchase_revenue,
  purchase_revenue_in_usd,
  data_is_final
FROM with_traffic
