/*
A URL without some of its query parameters.

- `url`: the URL
- `names`: the parameters to remove, in any case
*/
{% import "ga4/macros.sql" as ga4 %}
CREATE OR REPLACE FUNCTION `{{ library }}.url_strip_params`(url STRING, names ARRAY<STRING>) RETURNS STRING
AS (
  {{ ga4.without_url_params("url", "UNNEST(ARRAY(SELECT LOWER(name) FROM UNNEST(names) AS name))") | indent(2) }}
)
OPTIONS (description = {{ description | literal }})
