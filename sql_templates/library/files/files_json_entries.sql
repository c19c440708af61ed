/*
Internal: the members of an object, or the entries of a key-value array. Any other value has none.

- `parent`: the value.
*/
CREATE OR REPLACE FUNCTION `{{ library }}.files_json_entries`(parent JSON) RETURNS ARRAY<STRUCT<name STRING, item JSON>>
AS (
  IF(
    JSON_TYPE(parent) = 'object',
    ARRAY(
      SELECT AS STRUCT name, parent[name] AS item
      FROM (
        -- JSON_KEYS quotes a name that holds special characters.
        SELECT
          place,
          COALESCE(REGEXP_REPLACE(REGEXP_EXTRACT(quoted, r'(?s)^"(.*)"$'), r'\\(.)', r'\1'), quoted) AS name
        FROM UNNEST(JSON_KEYS(parent, 1)) AS quoted WITH OFFSET AS place
      )
      ORDER BY place
    ),
    (
      SELECT
        IF(
          LOGICAL_AND(JSON_VALUE(element, '$.key') IS NOT NULL AND JSON_QUERY(element, '$.value') IS NOT NULL),
          ARRAY_AGG(
            STRUCT(
              JSON_VALUE(element, '$.key') AS name,
              `{{ library }}.files_json_parameter`(JSON_QUERY(element, '$.value')) AS item
            )
            ORDER BY place
          ),
          NULL
        )
      FROM UNNEST(JSON_QUERY_ARRAY(parent, '$')) AS element WITH OFFSET AS place
    )
  )
)
OPTIONS (description = {{ description | literal }})
