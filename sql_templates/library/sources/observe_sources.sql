/*
Internal: looks at a flow's sources, or raises if one cannot serve. Versions are read before any data is, so a change
that slips in between is built again by the next run.
*/
{% import 'library/types.sql' as types %}
{% import 'library/sources/observe_parts.sql' as parts with context %}
CREATE OR REPLACE PROCEDURE `{{ library }}.observe_sources`(
  p_flow {{ types.flow }}, OUT p_observation {{ types.observation }}
)
OPTIONS (description = {{ description | literal }})
BEGIN
  EXECUTE IMMEDIATE {{ parts.in_full('p_flow.observe_sql') }}
  INTO p_observation
  USING p_flow.options AS options, p_flow.sources AS sources, p_flow.words AS words;
  IF p_observation.problem IS NOT NULL THEN
    RAISE USING MESSAGE = p_observation.problem;
  END IF;
END
