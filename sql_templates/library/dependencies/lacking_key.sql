/*
Internal: a part of a key whose column is not among some columns, or NULL.
*/
{% import 'library/types.sql' as types %}
CREATE OR REPLACE FUNCTION `{{ library }}.lacking_key`(p_key ARRAY<STRING>, p_columns {{ types.columns }})
RETURNS STRING
AS ((
  SELECT MIN(path)
  FROM UNNEST(p_key) AS path
  WHERE LOWER(SPLIT(path, '.')[OFFSET(0)]) NOT IN (SELECT LOWER(c.name) FROM UNNEST(p_columns) AS c)
))
OPTIONS (description = {{ description | literal }})
