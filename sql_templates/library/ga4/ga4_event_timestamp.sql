/*
A GA4 event's time in microseconds: the device's own if the event carries it, else `event_timestamp`.

- `event_timestamp`, `event_params`: the export's columns
- `custom_param`: the name of a parameter that holds milliseconds since 1970, or NULL
*/
{% import "ga4/macros.sql" as ga4 %}
CREATE OR REPLACE FUNCTION `{{ library }}.ga4_event_timestamp`(
  event_timestamp INT64, event_params ANY TYPE, custom_param STRING
) RETURNS INT64
AS (
{% set millis = ga4.first_param(ga4.param_value("param.value", "int64"), "custom_param") %}
  {{ ga4.millis_or(millis, "event_timestamp") | indent(2) }}
)
OPTIONS (description = {{ description | literal }})
