/*
A GA4 event's `ecommerce`, repaired: no placeholder id, no NaN, and a purchase's revenue filled from its `value`.

- `ecommerce`, `event_name`, `event_params`, `event_value_in_usd`: the export's columns
*/
{% import "ga4/macros.sql" as ga4 %}
CREATE OR REPLACE FUNCTION `{{ library }}.ga4_fix_ecommerce`(
  ecommerce ANY TYPE, event_name STRING, event_params ANY TYPE, event_value_in_usd FLOAT64
)
AS (
  {{ ga4.fix_ecommerce() | indent(2) }}
)
OPTIONS (description = {{ description | literal }})
