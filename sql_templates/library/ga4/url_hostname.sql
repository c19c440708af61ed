/*
A URL's host in lower case, without user and port.

- `url`: the URL
*/
{% import "ga4/macros.sql" as ga4 %}
CREATE OR REPLACE FUNCTION `{{ library }}.url_hostname`(url STRING) RETURNS STRING
AS (
  {{ ga4.url_hostname("url") | indent(2) }}
)
OPTIONS (description = {{ description | literal }})
