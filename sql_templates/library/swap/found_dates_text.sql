/*
Internal: the dates of some rows, for a message.
*/
{% import 'library/tables/types.sql' as table_types %}
CREATE OR REPLACE FUNCTION `{{ library }}.found_dates_text`(p_found {{ table_types.found }})
RETURNS STRING
AS (
  ARRAY_TO_STRING(
    [`{{ library }}.dates_text`(p_found.dates), IF(p_found.has_null_date, 'rows with no date', NULL)], ' and '
  )
)
OPTIONS (description = {{ description | literal }})
