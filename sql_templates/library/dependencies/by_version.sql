/*
Internal: the comparison of a lookup that cannot be read. Its version stands for its content.
*/
{% import 'library/types.sql' as types %}
CREATE OR REPLACE FUNCTION `{{ library }}.by_version`(p_lookup {{ types.dependency }})
RETURNS {{ types.comparison }}
AS (
  STRUCT(
    p_lookup.dependency, p_lookup.version AS content, p_lookup.row_count, ARRAY<STRING>[] AS names, 0 AS bytes,
    CAST(NULL AS INT64) AS previous, CAST(NULL AS STRING) AS changed_dates
  )
)
OPTIONS (description = {{ description | literal }})
