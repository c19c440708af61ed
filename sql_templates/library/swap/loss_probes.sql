/*
Internal: probes for values that a change of type would lose or alter, each named by the change. A value survives if it
comes back the same from the new type, whatever its collation. Where there is no cast, none does.
*/
{% import 'library/tables/paths.sql' as paths %}
{% import 'library/tables/types.sql' as table_types %}
{% import 'library/types.sql' as types %}
CREATE OR REPLACE FUNCTION `{{ library }}.loss_probes`(p_old {{ table_types.fields }}, p_changes {{ types.changes }})
RETURNS {{ table_types.probes }}
AS (
  ARRAY(
    WITH changed AS (
      SELECT
        FORMAT('%s from %s to %s', c.path, c.old_type, c.new_type) AS name,
        c.kind,
        {{ paths.element('f.path', 'f.data_type') }} AS value_path,
        FORMAT(
          IF({{ paths.element_type('f.data_type') }} = 'STRING', "COLLATE(%s, '')", '%s'),
          `{{ library }}.field_sql`({{ paths.element('f.path', 'f.data_type') }})
        ) AS value,
        {{ paths.element_type('c.old_type') }} AS old_type,
        {{ paths.element_type('c.new_type') }} AS new_type
      FROM UNNEST(p_old) AS f, UNNEST(p_changes) AS c
      WHERE
        c.kind IN ('cast', 'replaced')
        AND {{ paths.is_within('f.path', 'c.path') }}
        AND NOT {{ paths.has_fields('f.data_type') }}
    )

    SELECT AS STRUCT
      name,
      `{{ library }}.any_value_sql`(
        value_path,
        IF(
          kind = 'cast',
          FORMAT(
            '%s IS DISTINCT FROM %s',
            value,
            `{{ library }}.cast_sql`(`{{ library }}.cast_sql`(value, old_type, new_type), new_type, old_type)
          ),
          CONCAT(value, ' IS NOT NULL')
        )
      ) AS condition
    FROM changed
  )
)
OPTIONS (description = {{ description | literal }})
