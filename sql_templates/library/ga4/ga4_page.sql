/*
A URL in parts, as the `page` column has it: `hostname`, `path`, `query` and `query_params`.

- `url`: the URL
*/
{% import "ga4/macros.sql" as ga4 %}
CREATE OR REPLACE FUNCTION `{{ library }}.ga4_page`(url STRING)
AS (
  {{ ga4.page_details("url") | indent(2) }}
)
OPTIONS (description = {{ description | literal }})
