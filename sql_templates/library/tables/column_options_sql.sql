/*
Internal: the OPTIONS clause of one column, or nothing if the table options do not describe it.
*/
CREATE OR REPLACE FUNCTION `{{ library }}.column_options_sql`(p_name STRING, p_table_options JSON)
RETURNS STRING
AS (
  IF(
    JSON_VALUE(p_table_options['column_descriptions'][p_name]) IS NULL,
    '',
    FORMAT(' OPTIONS (description = %T)', JSON_VALUE(p_table_options['column_descriptions'][p_name]))
  )
)
OPTIONS (description = {{ description | literal }})
