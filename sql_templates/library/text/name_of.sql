/*
Internal: the last part of a clean id.
*/
CREATE OR REPLACE FUNCTION `{{ library }}.name_of`(p_id STRING)
RETURNS STRING
AS (REGEXP_EXTRACT(p_id, r'\.([^.]*)$'))
OPTIONS (description = {{ description | literal }})
