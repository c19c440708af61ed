/*
A URL's query with its `?`, or NULL if it has none.

- `url`: the URL
*/
{% import "ga4/macros.sql" as ga4 %}
CREATE OR REPLACE FUNCTION `{{ library }}.url_query`(url STRING) RETURNS STRING
AS (
  {{ ga4.url_query("url") | indent(2) }}
)
OPTIONS (description = {{ description | literal }})
