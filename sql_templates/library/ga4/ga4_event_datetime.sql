/*
A GA4 timestamp as wall-clock time.

- `micros`: microseconds since 1970 UTC, such as `event_timestamp`
- `time_zone`: a name such as `Europe/Helsinki`
*/
{% import "ga4/macros.sql" as ga4 %}
CREATE OR REPLACE FUNCTION `{{ library }}.ga4_event_datetime`(micros INT64, time_zone STRING) RETURNS DATETIME
AS (
  {{ ga4.wall_clock("micros", "time_zone") | indent(2) }}
)
OPTIONS (description = {{ description | literal }})
