/*
Internal: the members of a JSON object that are not null.
*/
CREATE OR REPLACE FUNCTION `{{ library }}.json_members`(p_object JSON)
RETURNS ARRAY<STRUCT<key STRING, value JSON>>
AS (
  ARRAY(
    SELECT AS STRUCT key, p_object[key] AS value
    FROM (
      -- JSON_KEYS puts a key with special characters in quotes.
      SELECT IF(STARTS_WITH(path, '"'), JSON_VALUE(path, '$'), path) AS key
      FROM UNNEST(JSON_KEYS(p_object, 1)) AS path
    )
    WHERE JSON_TYPE(p_object[key]) != 'null'
    ORDER BY key
  )
)
OPTIONS (description = {{ description | literal }})
