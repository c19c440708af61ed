/*
A GA4 event's `session_id`: the user's id followed by `ga_session_id`, or NULL if either is missing.

- `user_pseudo_id`, `event_params`: the export's columns
*/
{% import "ga4/macros.sql" as ga4 %}
CREATE OR REPLACE FUNCTION `{{ library }}.ga4_session_id`(user_pseudo_id STRING, event_params ANY TYPE) RETURNS STRING
AS (
  {{ ga4.session_id() | indent(2) }}
)
OPTIONS (description = {{ description | literal }})
