/*
Whether a date of a GA4 export is old enough for Google to have stopped adding late events.

- `event_date`: the date
- `day_threshold`: it must be more than this many days old; Google allows 3
- `time_zone`: the property's reporting time zone
*/
{% import "ga4/macros.sql" as ga4 %}
CREATE OR REPLACE FUNCTION `{{ library }}.ga4_is_final`(
  event_date DATE, day_threshold INT64, time_zone STRING
) RETURNS BOOL
AS (
  {{ ga4.is_older_than("event_date", "day_threshold", "time_zone") | indent(2) }}
)
OPTIONS (description = {{ description | literal }})
