/*
Internal: the columns that flat fields make up. Each type carries the descriptions of the column and its fields, as
CREATE TABLE takes them. Of two descriptions for one path, the first counts.
*/
{% import 'library/tables/paths.sql' as paths %}
{% import 'library/tables/types.sql' as table_types %}
{% import 'library/types.sql' as types %}
CREATE OR REPLACE FUNCTION `{{ library }}.field_columns`(
  p_fields {{ table_types.fields }}, p_descriptions {{ table_types.descriptions }}
)
RETURNS {{ types.columns }}
AS (
  ARRAY(
    SELECT AS STRUCT c.name, c.text AS data_type
    FROM UNNEST(`{{ library }}.nest_sql`(ARRAY(
      SELECT AS STRUCT
        f.path,
        CONCAT(
          IF(STRPOS(f.path, '.') > 0, FORMAT('`%s` ', {{ paths.name('f.path') }}), ''),
          IFNULL(f.brackets, f.data_type)
        ) AS opening,
        CONCAT(
          CASE f.brackets WHEN 'STRUCT<' THEN '>' WHEN 'ARRAY<STRUCT<' THEN '>>' ELSE '' END,
          IF(described.description IS NULL, '', FORMAT(' OPTIONS (description = %T)', described.description))
        ) AS closing
      FROM (
        SELECT one.path, one.data_type, REGEXP_EXTRACT(one.data_type, r'^(?:ARRAY<)?STRUCT<') AS brackets, position
        FROM UNNEST(p_fields) AS one WITH OFFSET AS position
      ) AS f
      LEFT JOIN (
        SELECT LOWER(d.path) AS plain_path, ARRAY_AGG(d.description ORDER BY position)[OFFSET(0)] AS description
        FROM UNNEST(p_descriptions) AS d WITH OFFSET AS position
        GROUP BY plain_path
      ) AS described ON {{ paths.plain('f.path') }} = described.plain_path
      ORDER BY f.position
    ))) AS c WITH OFFSET AS column_position
    ORDER BY column_position
  )
)
OPTIONS (description = {{ description | literal }})
