/*
A URL's path.

- `url`: the URL
*/
{% import "ga4/macros.sql" as ga4 %}
CREATE OR REPLACE FUNCTION `{{ library }}.url_path`(url STRING) RETURNS STRING
AS (
  {{ ga4.url_path("url") | indent(2) }}
)
OPTIONS (description = {{ description | literal }})
