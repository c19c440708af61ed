/*
A GA4 parameter's value as a number, whichever slot holds it; NULL if it is not a number.

- `params`: `event_params`, or another array of that shape such as `session_params` or `user_properties`
- `param_key`: the parameter's name; if it occurs twice, the first counts
*/
{% import "ga4/macros.sql" as ga4 %}
CREATE OR REPLACE FUNCTION `{{ library }}.ga4_param_float`(params ANY TYPE, param_key STRING) RETURNS FLOAT64
AS (
  {{ ga4.first_param(ga4.param_value("param.value", "float64"), "param_key", "params") | indent(2) }}
)
OPTIONS (description = {{ description | literal }})
