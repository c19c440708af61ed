/*
Internal: some columns of a row called `bqtools_row`, as JSON text. With none named, all of them.
*/
CREATE OR REPLACE FUNCTION `{{ library }}.row_text_sql`(p_columns ARRAY<STRING>)
RETURNS STRING
AS ((
  SELECT
    IFNULL(
      FORMAT('TO_JSON_STRING(STRUCT(%s))', STRING_AGG(CONCAT('bqtools_row.', name, ' AS ', name), ', ' ORDER BY name)),
      'TO_JSON_STRING(bqtools_row)'
    )
  FROM (SELECT DISTINCT `{{ library }}.quoted`(LOWER(written)) AS name FROM UNNEST(p_columns) AS written)
))
OPTIONS (description = {{ description | literal }})
