/*
Internal: the value at a path. Inside arrays it starts from `bqtools_item_<n>`, an element of the nth array on the way.
*/
CREATE OR REPLACE FUNCTION `{{ library }}.field_sql`(p_path STRING)
RETURNS STRING
AS (
  CONCAT(
    IF(STRPOS(p_path, '[]') = 0, 'bqtools_row', FORMAT('bqtools_item_%d', ARRAY_LENGTH(SPLIT(p_path, '[]')) - 1)),
    REGEXP_REPLACE(REGEXP_EXTRACT(CONCAT('.', p_path), r'[^\]]*$'), r'\.([^.]+)', r'.`\1`')
  )
)
OPTIONS (description = {{ description | literal }})
