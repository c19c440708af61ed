/*
Internal: a column name in backticks. No legal name holds a backtick or a backslash.
*/
CREATE OR REPLACE FUNCTION `{{ library }}.quoted`(p_name STRING)
RETURNS STRING
AS (
  IF(
    REGEXP_CONTAINS(p_name, r'^[^`\\\n\r]+$'),
    CONCAT('`', p_name, '`'),
    ERROR(FORMAT('%T is not a column name. Leave out backticks and backslashes.', p_name))
  )
)
OPTIONS (description = {{ description | literal }})
