/*
Internal: `option_date_in` for UTC, which is enough to tell whether a text is a date.
*/
CREATE OR REPLACE FUNCTION `{{ library }}.option_date`(p_text STRING)
RETURNS DATE
AS (`{{ library }}.option_date_in`(p_text, 'UTC'))
OPTIONS (description = {{ description | literal }})
