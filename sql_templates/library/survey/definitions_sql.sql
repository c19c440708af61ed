/*
Internal: a scalar subquery for the revisions of a flow's transform and assertions, as one text.
*/
{% import 'library/types.sql' as types %}
CREATE OR REPLACE FUNCTION `{{ library }}.definitions_sql`(p_flow {{ types.flow }})
RETURNS STRING
AS (
  FORMAT(
    "(SELECT CONCAT(STRING_AGG(r.revision, ' ' ORDER BY r.id), %T) FROM UNNEST(%s) AS r)",
    TO_JSON_STRING(p_flow.options.assertions),
    `{{ library }}.routines_sql`(
      ARRAY_CONCAT([p_flow.transform_id], ARRAY(SELECT a.function_id FROM UNNEST(p_flow.options.assertions) AS a))
    )
  )
)
OPTIONS (description = {{ description | literal }})
