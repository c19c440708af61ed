/*
Internal: the FROM item that gives the elements of the array at a path, under the alias that field_sql uses.
*/
CREATE OR REPLACE FUNCTION `{{ library }}.unnest_sql`(p_path STRING)
RETURNS STRING
AS (FORMAT('UNNEST(%s) AS %s', `{{ library }}.field_sql`(p_path), `{{ library }}.field_sql`(CONCAT(p_path, '[]'))))
OPTIONS (description = {{ description | literal }})
