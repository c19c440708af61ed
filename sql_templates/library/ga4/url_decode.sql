/*
Text from a URL's query with `%` escapes and `+` decoded.

- `encoded`: a key or a value
*/
{% import "ga4/macros.sql" as ga4 %}
CREATE OR REPLACE FUNCTION `{{ library }}.url_decode`(encoded STRING) RETURNS STRING
AS (
  {{ ga4.url_decode("encoded") | indent(2) }}
)
OPTIONS (description = {{ description | literal }})
