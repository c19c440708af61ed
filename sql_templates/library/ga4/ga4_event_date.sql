/*
A GA4 export's `event_date` as a DATE.

- `event_date`: text such as `20260131`
*/
{% import "ga4/macros.sql" as ga4 %}
CREATE OR REPLACE FUNCTION `{{ library }}.ga4_event_date`(event_date STRING) RETURNS DATE
AS (
  {{ ga4.event_date() | indent(2) }}
)
OPTIONS (description = {{ description | literal }})
