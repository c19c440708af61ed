/*
Internal: a JSON value as text. A string loses its quotes, an object or array stays JSON text, and null is NULL.

- `item`: the value.
*/
CREATE OR REPLACE FUNCTION `{{ library }}.files_json_text`(item JSON) RETURNS STRING
AS (IF(JSON_TYPE(item) IN ('object', 'array'), TO_JSON_STRING(item), JSON_VALUE(item, '$')))
OPTIONS (description = {{ description | literal }})
