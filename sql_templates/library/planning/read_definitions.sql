/*
Internal: the revisions of a flow's transform and assertions, as one text.
*/
{% import 'library/types.sql' as types %}
CREATE OR REPLACE PROCEDURE `{{ library }}.read_definitions`(p_flow {{ types.flow }}, OUT p_definitions STRING)
OPTIONS (description = {{ description | literal }})
BEGIN
  EXECUTE IMMEDIATE FORMAT(
    "SELECT CONCAT(STRING_AGG(r.revision, ' ' ORDER BY r.id), @assertions) FROM UNNEST(%s) AS r",
    `{{ library }}.routines_sql`(
      ARRAY_CONCAT([p_flow.transform_id], ARRAY(SELECT a.function_id FROM UNNEST(p_flow.options.assertions) AS a))
    )
  )
  INTO p_definitions
  USING TO_JSON_STRING(p_flow.options.assertions) AS assertions;
END
