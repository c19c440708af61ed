/*
Internal: for each column, SQL for its value as text that is the same whenever a table would store the same. Fields go
by name, and floats have nine digits. A NULL or an empty array gives NULL, and is left out of its struct, so that a
field which one side lacks equals a NULL.

Each element of an array is a line, so that one subquery can sort those of all columns. Only an array within an array is
sorted here.
*/
{% import 'library/tables/paths.sql' as paths %}
{% import 'library/tables/types.sql' as table_types %}
CREATE OR REPLACE FUNCTION `{{ library }}.value_texts`(p_fields {{ table_types.fields }})
RETURNS {{ table_types.column_texts }}
AS (
  `{{ library }}.nest_sql`(
    ARRAY(
      SELECT AS STRUCT
        path,
        CONCAT(
          FORMAT('CONCAT(%T, ', CONCAT(LOWER({{ paths.name('path') }}), ':')),
          CASE
            WHEN NOT is_array THEN ''
            WHEN is_inner THEN "'[', NULLIF(ARRAY_TO_STRING(ARRAY(SELECT bqtools_text FROM (SELECT "
            ELSE FORMAT(r"'\n', NULLIF(ARRAY_TO_STRING(ARRAY(SELECT CONCAT(%T, ", CONCAT(LOWER(path), ':'))
          END,
          FORMAT('IF(%s IS NULL, NULL, ', element),
          CASE
            WHEN has_fields THEN "CONCAT('{', ARRAY_TO_STRING(ARRAY<STRING>["
            WHEN is_float
              THEN REPLACE(
                "IF(ABS(<x>) < 1e250, FORMAT('%.8e', ROUND(<x>, 9) + 0), CAST(<x> AS STRING))", '<x>', element
              )
            ELSE FORMAT('TO_JSON_STRING(%s)', element)
          END
        ) AS opening,
        CONCAT(
          IF(has_fields, "], ','), '}'))", ')'),
          CASE
            WHEN NOT is_array THEN ')'
            WHEN is_inner
              THEN FORMAT(" AS bqtools_text FROM %s) ORDER BY bqtools_text), ','), ''), ']')", elements)
            ELSE FORMAT(
              r") FROM %s WITH OFFSET AS bqtools_offset ORDER BY bqtools_offset), '\n'), ''), '\n')", elements
            )
          END
        ) AS closing
      FROM (
        SELECT
          f.path,
          {{ paths.is_array('f.data_type') }} AS is_array,
          STRPOS(f.path, '[]') > 0 AS is_inner,
          `{{ library }}.unnest_sql`(f.path) AS elements,
          {{ paths.has_fields('f.data_type') }} AS has_fields,
          {{ paths.element_type('f.data_type') }} = 'FLOAT64' AS is_float,
          `{{ library }}.field_sql`({{ paths.element('f.path', 'f.data_type') }}) AS element
        FROM UNNEST(p_fields) AS f
      )
      ORDER BY {{ paths.plain('path') }}
    )
  )
)
OPTIONS (description = {{ description | literal }})
