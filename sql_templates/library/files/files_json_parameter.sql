/*
Internal: the value of one entry of a key-value array.

GA4 puts the value in one of four typed slots, and the console saves numbers as strings. The result is the filled slot,
with its own type. A value without such slots is returned as it is.

- `slots`: the entry's `value`.
*/
CREATE OR REPLACE FUNCTION `{{ library }}.files_json_parameter`(slots JSON) RETURNS JSON
AS (
  COALESCE(
    IF(JSON_VALUE(slots, '$.string_value') IS NULL, NULL, JSON_QUERY(slots, '$.string_value')),
    SAFE.PARSE_JSON(
      COALESCE(
        JSON_VALUE(slots, '$.int_value'), JSON_VALUE(slots, '$.double_value'), JSON_VALUE(slots, '$.float_value')
      ),
      wide_number_mode => 'round'
    ),
    IF(TO_JSON_STRING(JSON_STRIP_NULLS(slots)) = '{}', JSON 'null', slots)
  )
)
OPTIONS (description = {{ description | literal }})
