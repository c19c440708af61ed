/*
Internal: for each column, SQL for its value as text that is the same whenever a table would store the same. Fields go
by name, elements in the order of their texts, and floats have nine digits. A NULL or an empty array gives NULL, and is
left out of its struct, so that a field which one side lacks equals a NULL.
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
          IF(is_array, "'[', NULLIF(ARRAY_TO_STRING(ARRAY(SELECT bqtools_text FROM (SELECT ", ''),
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
          IF(
            is_array,
            FORMAT(
              ' AS bqtools_text, bqtools_offset FROM %s WITH OFFSET AS bqtools_offset) %s',
              `{{ library }}.unnest_sql`(path), "ORDER BY bqtools_text), ','), ''), ']')"
            ),
            ')'
          )
        ) AS closing
      FROM (
        SELECT
          f.path,
          {{ paths.is_array('f.data_type') }} AS is_array,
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
