/*
Internal: whether an input or a view has been touched since the plan was made.
*/
{% import 'library/types.sql' as types %}
CREATE OR REPLACE PROCEDURE `{{ library }}.find_moved_inputs`(
  p_flow {{ types.flow }}, p_planned {{ types.built_with }}, OUT p_has_moved BOOL
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_built_with {{ types.built_with }};
  DECLARE v_has_shrunk BOOL;

  CALL `{{ library }}.confirm_lookups`(p_flow, p_planned, v_built_with, v_has_shrunk);
  SET p_has_moved = TO_JSON_STRING(v_built_with) != TO_JSON_STRING(p_planned);
END
