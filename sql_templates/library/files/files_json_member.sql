/*
Internal: one step along a field path.

In an object it gives the member, and in a key-value array the value of the first entry with that key. In any other
array it gives an array: the member of each element, or null where an element lacks it. It is NULL if nothing has the
name.

- `parent`: the object or array.
- `member`: the name to look up.
- `by_key`: FALSE reads a key-value array like any other, to reach its members `key` and `value`.
*/
CREATE OR REPLACE FUNCTION `{{ library }}.files_json_member`(parent JSON, member STRING, by_key BOOL) RETURNS JSON
AS (
  IF(
    JSON_TYPE(parent) = 'array',
    (
      SELECT
        CASE
          WHEN LOGICAL_OR(is_entry AND NOT is_nested)
            THEN ARRAY_AGG(IF(is_entry, child, NULL) IGNORE NULLS ORDER BY place LIMIT 1)[SAFE_OFFSET(0)]
          WHEN LOGICAL_OR(child IS NOT NULL)
            THEN TO_JSON(ARRAY_AGG(COALESCE(child, JSON 'null') ORDER BY place, inner_place))
        END
      FROM (
        SELECT
          place,
          inner_place,
          JSON_TYPE(element) = 'array' AS is_nested,
          by_key AND JSON_VALUE(leaf, '$.key') = member AS is_entry,
          IF(
            by_key AND JSON_VALUE(leaf, '$.key') = member,
            `{{ library }}.files_json_parameter`(JSON_QUERY(leaf, '$.value')),
            leaf[member]
          ) AS child
        FROM UNNEST(JSON_QUERY_ARRAY(parent, '$')) AS element WITH OFFSET AS place
        -- The step before may have gone through an array and found an array in each element.
        CROSS JOIN UNNEST(
          IF(JSON_TYPE(element) = 'array', JSON_QUERY_ARRAY(element, '$'), [element])
        ) AS leaf WITH OFFSET AS inner_place
        -- Leave out the entries of other keys.
        WHERE
          NOT by_key
          OR JSON_QUERY(leaf, '$.value') IS NULL
          OR COALESCE(JSON_VALUE(leaf, '$.key'), member) = member
          OR (member != 'value' AND leaf[member] IS NOT NULL)
      )
    ),
    parent[member]
  )
)
OPTIONS (description = {{ description | literal }})
