/*
Internal: the outcome of a run that built nothing.
*/
{% import 'library/types.sql' as types %}
CREATE OR REPLACE FUNCTION `{{ library }}.empty_outcome`(p_error STRING)
RETURNS {{ types.outcome }}
AS (STRUCT(ARRAY<DATE>[], 0, ARRAY<STRING>[], ARRAY<STRING>[], p_error))
OPTIONS (description = {{ description | literal }})
