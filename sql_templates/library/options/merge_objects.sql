/*
Internal: the members of two JSON objects; the first wins.
*/
CREATE OR REPLACE FUNCTION `{{ library }}.merge_objects`(p_first JSON, p_second JSON)
RETURNS JSON
AS ((
  SELECT PARSE_JSON(CONCAT('{', IFNULL(STRING_AGG(member, ','), ''), '}'), wide_number_mode => 'round')
  FROM (
    SELECT
      CONCAT(TO_JSON_STRING(m.key), ':', ARRAY_AGG(TO_JSON_STRING(m.value) ORDER BY position)[OFFSET(0)]) AS member
    FROM UNNEST(
      ARRAY_CONCAT(`{{ library }}.json_members`(p_first), `{{ library }}.json_members`(p_second))
    ) AS m WITH OFFSET AS position
    GROUP BY m.key
  )
))
OPTIONS (description = {{ description | literal }})
