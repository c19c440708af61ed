/*
Internal: the option `lookups`, with one entry a table. Where several name the same, the first that gives a key wins.
*/
{% import 'library/ids.sql' as ids %}
{% import 'library/types.sql' as types %}
CREATE OR REPLACE FUNCTION `{{ library }}.typed_lookups`(p_items ARRAY<JSON>)
RETURNS {{ types.lookups }}
AS (
  ARRAY(
    SELECT AS STRUCT
      id,
      LOWER(JSON_VALUE(on_change)) AS on_change,
      IF(JSON_TYPE(key) = 'string', [JSON_VALUE(key)], IFNULL(JSON_VALUE_ARRAY(key), [])) AS key,
      IFNULL(JSON_VALUE_ARRAY(columns), []) AS columns,
      IFNULL(JSON_VALUE_ARRAY(fills), []) AS fills,
      `{{ library }}.checked_ids`(JSON_VALUE_ARRAY(reads), 'A table that a lookup reads') AS reads,
      LAX_INT64(days) AS days
    FROM (
      SELECT
{% for name in ('on_change', 'key', 'columns', 'fills', 'reads', 'days') %}
        ARRAY_AGG(JSON_QUERY(item, '$.{{ name }}') IGNORE NULLS ORDER BY position)[SAFE_OFFSET(0)] AS {{ name }},
{% endfor %}
        {{ ids.checked("COALESCE(JSON_VALUE(item), JSON_VALUE(item, '$.table'))", "The table of a lookup") }} AS id
      FROM UNNEST(p_items) AS item WITH OFFSET AS position
      GROUP BY id
    )
    ORDER BY id
  )
)
OPTIONS (description = {{ description | literal }})
