/*
The kind of a GA4 shard: `daily`, `fresh` or `intraday`.

- `table_suffix`: `_TABLE_SUFFIX` of a query on `events_*`
*/
{% import "ga4/macros.sql" as ga4 %}
CREATE OR REPLACE FUNCTION `{{ library }}.ga4_export_type`(table_suffix STRING) RETURNS STRING
AS (
  {{ ga4.export_type("table_suffix") | indent(2) }}
)
OPTIONS (description = {{ description | literal }})
