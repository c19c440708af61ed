{#
Session values for each event, by window functions, so that the export is scanned once. A session's days are
summarised one by one and then combined over each date's own buffer, so the range asked for never matters.
#}
{% import "ga4/macros.sql" as ga4 %}
{% from "ga4/events/identity.sql" import event_id %}
{% set position = ga4.event_order("event_time") ~ ", event_key" %}
session_days AS (
  SELECT
    *,
    ROW_NUMBER() OVER by_content - RANK() OVER by_key AS twin_number,
    {% if options.deduplicate %}
    ROW_NUMBER() OVER by_content > RANK() OVER by_content AS is_copy,
    {% endif %}
    {% for value in session_values %}
    {{ value.function }}({{ value.sql }} IGNORE NULLS) OVER whole_day AS {{ value.name }}{{ "," if not loop.last }}
    {% endfor %}
  FROM keyed_events
  WINDOW
    by_key AS (PARTITION BY session_key, event_date ORDER BY {{ position }}),
    by_content AS (PARTITION BY session_key, event_date ORDER BY {{ position }}, session_hash, detail_hash),
    whole_day AS (by_content ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING)
),

session_windows AS (
  SELECT
    * EXCEPT (event_key, session_hash, detail_hash, twin_number, {{ session_values | join(", ", "name") }}),
    {{ event_id() }} AS event_id,
    COALESCE(
      purchase_id IS NOT NULL
        AND LAG(UNIX_DATE(event_date)) OVER same_purchase >= UNIX_DATE(event_date) - {{ options.buffer_days }},
      FALSE
    ) AS is_repeated_purchase,
    {% for value in session_values %}
    {{ value.function }}({{ value.name }} IGNORE NULLS) OVER nearby_days AS {{ value.name }}{{ "," if not loop.last }}
    {% endfor %}
  FROM session_days
  {% if options.deduplicate %}
  WHERE NOT is_copy
  {% endif %}
  WINDOW
    nearby_days AS (
      PARTITION BY session_key ORDER BY UNIX_DATE(event_date)
      RANGE BETWEEN {{ options.buffer_days }} PRECEDING AND {{ options.buffer_days }} FOLLOWING
    ),
    same_purchase AS (
      PARTITION BY user_pseudo_id, COALESCE(purchase_id, event_key)
      ORDER BY event_date, {{ position }}, twin_number
    )
),

-- Structs that travelled as JSON take their fixed shape.
sessionized_events AS (
  SELECT
    * REPLACE (
      {% for name, sql in unpacked_columns.items() %}
      {{ sql | indent(6) }}
        AS {{ name }}{{ "," if not loop.last }}
      {% endfor %}
    ),
    {{ own_source | indent(4) }} AS collected_traffic_source,
    {{ session_source | indent(4) }}
      AS session_first_traffic_source
  FROM (
    SELECT
      *,
      IF(session_id IS NULL, session_traffic_source_last_click, last_click) AS session_click,
      IF(session_id IS NULL, NULL, COALESCE(IF(first_source_time = opening_time, first_source, NULL), marker_source))
        AS session_source
    FROM session_windows
  )
),
