/*
Internal: a partition expression in one spelling, with its column. The expression is NULL if a table with these columns
cannot be partitioned so.
*/
{% import 'library/types.sql' as types %}
{% import 'library/whole/types.sql' as whole %}
CREATE OR REPLACE FUNCTION `{{ library }}.read_partitioning`(p_text STRING, p_columns {{ types.columns }})
RETURNS {{ whole.partitioning }}
AS ((
  SELECT AS STRUCT
    MAX(
      CASE
        WHEN c.data_type = 'INT64'
          THEN FORMAT('RANGE_BUCKET(`%s`, GENERATE_ARRAY(%s))', c.name, IF(bounds LIKE '%,%,%', bounds, bounds || ',1'))
        WHEN c.data_type NOT IN ('DATE', 'DATETIME', 'TIMESTAMP') OR (c.data_type = 'DATE' AND unit = 'HOUR') THEN NULL
        WHEN unit = 'DAY' THEN FORMAT(IF(c.data_type = 'DATE', '`%s`', 'DATE(`%s`)'), c.name)
        ELSE FORMAT('%s_TRUNC(`%s`, %s)', c.data_type, c.name, unit)
      END
    ) AS expression,
    MAX(c.name) AS name,
    MAX(c.data_type) AS data_type
  FROM (
    SELECT
      column_name,
      IF(
        outline IN ('', 'DATE()'),
        'DAY',
        REGEXP_EXTRACT(outline, r'^(?:DATE|DATETIME|TIMESTAMP)_TRUNC\(,(HOUR|DAY|MONTH|YEAR)\)$')
      ) AS unit,
      REGEXP_EXTRACT(outline, r'^RANGE_BUCKET\(,GENERATE_ARRAY\((-?\d+,-?\d+(?:,\d+)?)\)\)$') AS bounds
    FROM (
      SELECT
        LOWER(TRIM(REGEXP_EXTRACT(p_text, r'^\s*(?:\w+\s*\()?([^,()]*)'), '` \n')) AS column_name,
        UPPER(REGEXP_REPLACE(REGEXP_REPLACE(p_text, r'^\s*(\w+\s*\()?[^,()]*', r'\1'), r'\s', '')) AS outline
    )
  ) AS written
  CROSS JOIN UNNEST(p_columns) AS c
  WHERE LOWER(c.name) = written.column_name
))
OPTIONS (description = {{ description | literal }})
