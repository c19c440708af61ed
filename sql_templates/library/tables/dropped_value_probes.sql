/*
Internal: a probe for values in each scalar field that a new schema drops, named by its path.
*/
{% import 'library/tables/paths.sql' as paths %}
{% import 'library/tables/types.sql' as table_types %}
{% import 'library/types.sql' as types %}
CREATE OR REPLACE FUNCTION `{{ library }}.dropped_value_probes`(
  p_old {{ table_types.fields }}, p_changes {{ types.changes }}
)
RETURNS {{ table_types.probes }}
AS (
  ARRAY(
    SELECT AS STRUCT
      f.path AS name,
      `{{ library }}.any_value_sql`(
        {{ paths.element('f.path', 'f.data_type') }},
        CONCAT(`{{ library }}.field_sql`({{ paths.element('f.path', 'f.data_type') }}), ' IS NOT NULL')
      ) AS condition
    FROM UNNEST(p_old) AS f, UNNEST(p_changes) AS c
    WHERE
      c.kind = 'dropped'
      AND {{ paths.is_within('f.path', 'c.path') }}
      AND NOT {{ paths.has_fields('f.data_type') }}
  )
)
OPTIONS (description = {{ description | literal }})
