/*
Internal: a date written as YYYY-MM-DD or YYYYMMDD, or NULL if there is no such day.
*/
CREATE OR REPLACE FUNCTION `{{ library }}.option_date`(p_text STRING)
RETURNS DATE
AS (SAFE_CAST(REGEXP_REPLACE(p_text, r'^(\d{4})(\d\d)(\d\d)$', r'\1-\2-\3') AS DATE))
OPTIONS (description = {{ description | literal }})
