/*
Internal: what the dates that have just been built were built with. It looks at the lookups again: if one has been
touched since it was compared, nobody knows which content was read. `p_has_shrunk` says whether one has lost rows.
*/
{% import 'library/types.sql' as types %}
{% import 'library/dependencies/dependencies.sql' as dependencies with context %}
CREATE OR REPLACE PROCEDURE `{{ library }}.confirm_lookups`(
  p_flow {{ types.flow }}, p_planned {{ types.built_with }}, OUT p_built_with {{ types.built_with }},
  OUT p_has_shrunk BOOL
)
OPTIONS (description = {{ description | literal }})
BEGIN
  SET p_built_with = p_planned;
  SET p_has_shrunk = FALSE;
  IF p_flow.lookup_tables_sql IS NULL THEN
    RETURN;
  END IF;

  EXECUTE IMMEDIATE FORMAT(
    '''SELECT
      ARRAY_AGG(
        STRUCT(planned.dependency, IF(now.version != was.version, 0, planned.content) AS content, planned.row_count)
        ORDER BY planned.dependency
      ),
      COUNTIF(now.row_count < was.row_count) > 0
    FROM (SELECT w.* FROM UNNEST(@planned) AS w) AS planned
    LEFT JOIN (SELECT d.* FROM UNNEST(@dependencies) AS d) AS was ON planned.dependency = was.dependency
    LEFT JOIN (SELECT d.* FROM UNNEST(%s) AS d) AS now ON planned.dependency = now.dependency''',
    {{ dependencies.of_tables_sql('p_flow.lookup_tables_sql') }}
  )
  INTO p_built_with, p_has_shrunk
  USING p_planned AS planned, p_flow.dependencies AS dependencies, p_flow.options AS options;
END
