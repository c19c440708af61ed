/*
Internal: why a table may hold rows that a refresh cannot build again, or NULL. It also counts the inputs, for the next
refresh to compare with.
*/
{% import 'library/types.sql' as types %}
{% import 'library/whole/types.sql' as whole %}
CREATE OR REPLACE PROCEDURE `{{ library }}.find_risk`(
  p_flow {{ types.flow }}, p_condition STRING, p_recorded {{ whole.census }}, OUT p_census {{ whole.census }},
  OUT p_risk STRING
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_lost_ids STRING;

  CALL `{{ library }}.take_census`(p_flow, p_recorded, p_census, v_lost_ids);
  SET p_risk = CASE
    WHEN p_flow.options.decision = 'rebuild' OR '*' IN UNNEST(p_flow.options.allow_history_loss) THEN NULL
    WHEN p_condition = 'missing' THEN NULL
    WHEN p_condition = 'foreign' THEN 'another tool, another kind of flow or a person built this table'
    WHEN p_condition = 'grown' THEN 'rows or values were added to this table by hand'
    ELSE CONCAT(
      v_lost_ids, ' has lost old dates, or most of its rows (if that never matters, list it in allow_history_loss; to',
      ' keep its history, read it through a dated flow)'
    )
  END;
END
