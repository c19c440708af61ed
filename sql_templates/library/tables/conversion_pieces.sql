/*
Internal: the SQL that makes each changed field of a new schema from a row of the old one. Structs are built anew, field
by field, since BigQuery would match them by position. A value that cannot be cast becomes NULL, or leaves its array.
*/
{% import 'library/tables/paths.sql' as paths %}
{% import 'library/tables/types.sql' as table_types %}
{% import 'library/types.sql' as types %}
CREATE OR REPLACE FUNCTION `{{ library }}.conversion_pieces`(p_changes {{ types.changes }})
RETURNS {{ table_types.pieces }}
AS (
  ARRAY(
    WITH fields AS (
      SELECT
        c.path,
        c.kind,
        c.new_type,
        position,
        c.kind IN ('fields', 'cast') AND {{ paths.is_array('c.new_type') }} AS is_by_element,
        `{{ library }}.field_sql`({{ paths.element('c.path', 'c.new_type') }}) AS element,
        `{{ library }}.cast_sql`(
          `{{ library }}.field_sql`({{ paths.element('c.path', 'c.new_type') }}),
          {{ paths.element_type('c.old_type') }},
          {{ paths.element_type('c.new_type') }}
        ) AS converted
      FROM UNNEST(p_changes) AS c WITH OFFSET AS position
      WHERE c.kind != 'dropped'
    )

    SELECT AS STRUCT
      path,
      CONCAT(
        IF(is_by_element, 'ARRAY(SELECT ', ''),
        CASE kind
          WHEN 'same' THEN `{{ library }}.field_sql`(path)
          WHEN 'cast' THEN converted
          WHEN 'fields' THEN FORMAT('IF(%s IS NULL, NULL, STRUCT(', element)
          ELSE FORMAT('CAST(NULL AS %s)', new_type)
        END
      ) AS opening,
      CONCAT(
        IF(kind = 'fields', '))', ''),
        IF(
          is_by_element,
          FORMAT(
            ' FROM %s WITH OFFSET AS %s_offset%s ORDER BY %s_offset)',
            `{{ library }}.unnest_sql`(path),
            element,
            IF(kind = 'cast', FORMAT(' WHERE %s IS NOT NULL', converted), ''),
            element
          ),
          ''
        ),
        IF(STRPOS(path, '.') > 0, FORMAT(' AS `%s`', {{ paths.name('path') }}), '')
      ) AS closing
    FROM fields
    ORDER BY position
  )
)
OPTIONS (description = {{ description | literal }})
