/*
Internal: why a table may hold rows that a refresh cannot build again, or NULL. It also counts the inputs, for the next
refresh to compare with.
*/
{% import 'library/types.sql' as types %}
{% import 'library/whole/types.sql' as whole %}
CREATE OR REPLACE PROCEDURE `{{ library }}.find_risk`(
  p_flow {{ types.flow }}, p_condition STRING, p_memory {{ whole.memory }}, OUT p_census {{ whole.census }},
  OUT p_risk STRING
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_lost_ids STRING;
  DECLARE v_is_orphaned BOOL DEFAULT FALSE;

  CALL `{{ library }}.take_census`(p_flow, p_memory.build.census, p_census, v_lost_ids);
  -- What a table holds is no easier to build again once an edit has dropped the input that lost it.
  IF v_lost_ids IS NULL AND p_memory.attempt.refusal IN ('in_doubt', 'held') THEN
    SET v_is_orphaned = EXISTS(
      SELECT 1 FROM UNNEST(p_memory.build.census) AS was WHERE was.id NOT IN (SELECT c.id FROM UNNEST(p_census) AS c)
    );
  END IF;
  SET p_risk = CASE
    WHEN p_flow.options.decision = 'rebuild' OR '*' IN UNNEST(p_flow.options.allow_history_loss) THEN NULL
    WHEN p_condition = 'missing' THEN NULL
    WHEN p_condition = 'foreign' THEN 'another tool, another kind of flow or a person built this table'
    WHEN p_condition = 'grown' THEN 'rows or values were added to this table by hand'
    WHEN v_is_orphaned THEN 'they were held in doubt before the inputs were changed'
    ELSE CONCAT(
      v_lost_ids, ' has lost old dates, or most of its rows (if that never matters, list it in allow_history_loss; to',
      ' keep its history, read it through a dated flow)'
    )
  END;
END
