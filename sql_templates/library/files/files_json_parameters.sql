/*
Internal: `files_json_parameter` of one value, or of each value in an array.

- `slots`: the `value` of an entry, or an array of them.
*/
CREATE OR REPLACE FUNCTION `{{ library }}.files_json_parameters`(slots JSON) RETURNS JSON
AS (
  IF(
    JSON_TYPE(slots) = 'array',
    TO_JSON(ARRAY(
      SELECT `{{ library }}.files_json_parameter`(element)
      FROM UNNEST(JSON_QUERY_ARRAY(slots, '$')) AS element WITH OFFSET AS place
      ORDER BY place
    )),
    `{{ library }}.files_json_parameter`(slots)
  )
)
OPTIONS (description = {{ description | literal }})
