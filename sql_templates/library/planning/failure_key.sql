/*
Internal: a hash of all that could change the result of a failed assertion.
*/
{% import 'library/types.sql' as types %}
CREATE OR REPLACE FUNCTION `{{ library }}.failure_key`(
  p_inputs {{ types.inputs }}, p_is_settled BOOL, p_definitions STRING
)
RETURNS STRING
AS (TO_HEX(MD5(CONCAT(TO_JSON_STRING(IFNULL(p_inputs, [])), CAST(p_is_settled AS STRING), p_definitions))))
OPTIONS (description = {{ description | literal }})
