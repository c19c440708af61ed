/*
Internal: how one schema differs from another, by name at any depth, in the new one's order. `kind` is one of:

- `added`, `dropped`: only one side has it.
- `cast`: its values can be cast to the new type. `replaced`: they cannot.
- `fields`: a struct, or an array of them, that differs inside. All its fields are listed too, some as `same`.

A nested field `is_moved` if it has changed places with another.
*/
{% import 'library/tables/paths.sql' as paths %}
{% import 'library/types.sql' as types %}
CREATE OR REPLACE FUNCTION `{{ library }}.field_changes`(p_old {{ types.columns }}, p_new {{ types.columns }})
RETURNS {{ types.changes }}
AS (
  ARRAY(
    WITH sides AS (
      SELECT f.path, f.data_type, position, FALSE AS is_new
      FROM UNNEST(`{{ library }}.flat_fields`(p_old)) AS f WITH OFFSET AS position
      UNION ALL
      SELECT f.path, f.data_type, position, TRUE AS is_new
      FROM UNNEST(`{{ library }}.flat_fields`(p_new)) AS f WITH OFFSET AS position
    ),

    pairs AS (
      SELECT
        IFNULL(MAX(IF(sides.is_new, sides.path, NULL)), MAX(sides.path)) AS path,
        MAX(IF(sides.is_new, NULL, sides.data_type)) AS old_type,
        MAX(IF(sides.is_new, sides.data_type, NULL)) AS new_type,
        MAX(IF(sides.is_new, NULL, sides.position)) AS old_position,
        MAX(IF(sides.is_new, sides.position, NULL)) AS new_position
      FROM sides
      GROUP BY LOWER(sides.path)
    ),

    judged AS (
      SELECT
        *,
        {{ paths.parent('path') }} AS parent,
        CASE
          WHEN old_type IS NULL THEN 'added'
          WHEN new_type IS NULL THEN 'dropped'
          WHEN REPLACE(LOWER(old_type), '`', '') = REPLACE(LOWER(new_type), '`', '') THEN 'same'
          WHEN {{ paths.is_array('old_type') }} != {{ paths.is_array('new_type') }} THEN 'replaced'
          WHEN {{ paths.has_fields('old_type') }} AND {{ paths.has_fields('new_type') }} THEN 'fields'
          WHEN
            `{{ library }}.cast_sql`(
              '', {{ paths.element_type('old_type') }}, {{ paths.element_type('new_type') }}
            ) IS NULL
            THEN 'replaced'
          ELSE 'cast'
        END AS kind
      FROM pairs
    )

    SELECT AS STRUCT
      f.path,
      f.kind,
      f.old_type,
      f.new_type,
      f.parent IS NOT NULL AND f.kind NOT IN ('added', 'dropped')
      AND f.old_position < MAX(IF(f.kind = 'dropped', NULL, f.old_position))
        OVER (PARTITION BY f.parent ORDER BY f.new_position) AS is_moved
    FROM judged AS f
    LEFT JOIN judged AS above ON f.parent = LOWER(above.path)
    WHERE IF(f.parent IS NULL, f.kind != 'same', above.kind = 'fields')
    ORDER BY f.new_position NULLS LAST, f.old_position
  )
)
OPTIONS (description = {{ description | literal }})
