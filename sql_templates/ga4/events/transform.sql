{#
The transform of `ga4_events`. bqtools/ga4/events/transform.py makes the pieces. In order, the steps are:
  lookup.sql    enrich_<name>                                      each lookup table, with one row a key
  read.sql      scanned_events, best_events                        the export, from each date's best shard
  parse.sql     parsed_events, keyed_events                        what an event says by itself
  sessions.sql  session_days, session_windows, sessionized_events  what it takes from its session
  items.sql     event_items, items_unnested, items_rebuilt         its items, if lists or lookups change them
  this file     shaped_events, enhanced_events                     the table's columns; then the user's own steps
The name of a new step also goes into RESERVED_STEPS in options.py.
#}
WITH
{% for enrichment, table in lookup_tables %}
{% include "ga4/events/lookup.sql" +%}

{% endfor %}
{% include "ga4/events/read.sql" +%}

{% include "ga4/events/parse.sql" +%}

{% include "ga4/events/sessions.sql" +%}

{% if item_lookups %}
{% include "ga4/events/items.sql" +%}

{% endif %}
shaped_events AS (
  SELECT
    {% for name, sql in shaped_columns.items() %}
    {{ sql | indent(4) }} AS {{ name | identifier }}{{ "," if not loop.last }}
    {% endfor %}
  FROM sessionized_events
  {% if options.excluded_events %}
  WHERE COALESCE(sessionized_events.event_name, '') NOT IN ({{ options.excluded_events | map("literal") | join(", ") }})
  {% endif %}
),

{% if has_event_data %}
event_data AS (
  SELECT * EXCEPT ({{ session_columns | join(", ") }}), event_user_id AS user_id
  FROM shaped_events
),

{% endif %}
{% if has_session_data %}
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
    {{ sql }} AS {{ name | identifier }}{{ "," if not loop.last }}
    {% endfor %}
  FROM shaped_events AS base
  {% for join in row_lookups.joins %}
  {{ join }}
  {% endfor %}
  WHERE base.event_date BETWEEN start_date AND end_date
)
{%- for step in options.custom_steps %},

{{ step.name | identifier }} AS (
{{ step.sql }}
)
{%- endfor +%}

SELECT * FROM {{ options.custom_steps[-1].name | identifier if options.custom_steps else "enhanced_events" }}
