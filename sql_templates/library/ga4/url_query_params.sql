/*
A URL's query as decoded `key` and `value` pairs, in order. A key with no `=` has a NULL value.

- `url`: the URL
*/
{% import "ga4/macros.sql" as ga4 %}
CREATE OR REPLACE FUNCTION `{{ library }}.url_query_params`(url STRING)
AS (
  {{ ga4.url_query_params("url") | indent(2) }}
)
OPTIONS (description = {{ description | literal }})
