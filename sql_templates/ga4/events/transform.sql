{# The transform of `ga4_events`. #}
{% from "ga4/events/values.sql" import value %}
WITH
{% for enrichment in model.enrichments %}
{% include "ga4/events/lookup.sql" +%}

{% endfor %}
{% include "ga4/events/read.sql" +%}

{% include "ga4/events/sessions.sql" +%}

{% if item_lookups %}
{% include "ga4/events/items.sql" +%}

{% endif %}
shaped_events AS (
  SELECT
{% for name in shaped %}
    {{ value(model, name) | indent(4) }} AS {{ name | identifier }}{{ "," if not loop.last }}
{% endfor %}
  FROM sessionized_events
{% if model.excluded_events %}
  WHERE COALESCE(sessionized_events.event_name, '') NOT IN ({{ model.excluded_events | map("literal") | join(", ") }})
{% endif %}
),

{% if model.steps_use("event_data") %}
event_data AS (
  SELECT * EXCEPT ({{ session_columns | join(", ") }}), event_user_id AS user_id
  FROM shaped_events
),

{% endif %}
{% if model.steps_use("session_data") %}
session_data AS (
  SELECT session_id, {{ session_columns | join(", ") }}
  FROM shaped_events
  WHERE session_id IS NOT NULL AND event_date BETWEEN start_date AND end_date
  QUALIFY ROW_NUMBER() OVER (PARTITION BY session_id ORDER BY event_date, event_id) = 1
),

{% endif %}
enhanced_events AS (
  SELECT
{% for name, sql in row_lookups.columns.items() %}
{% set sql = "COALESCE(items_rebuilt.items, [])" if name == "items" and item_lookups else sql %}
    {{ sql }} AS {{ name | identifier }}{{ "," if not loop.last }}
{% endfor %}
  FROM shaped_events AS base
{% if item_lookups %}
  LEFT JOIN items_rebuilt ON base.event_id = items_rebuilt.event_id
{% endif %}
{% for join in row_lookups.joins %}
  {{ join }}
{% endfor %}
  WHERE base.event_date BETWEEN start_date AND end_date
)
{%- for step in model.custom_steps %},

{{ step.name | identifier }} AS (
{{ step.sql }}
)
{%- endfor +%}

SELECT * FROM {{ model.custom_steps[-1].name | identifier if model.custom_steps else "enhanced_events" }}
