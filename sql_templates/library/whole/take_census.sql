/*
Internal: counts the rows and dates of a table's inputs, and names those that have lost some since an earlier census.
One that has just the rows that its own flow wrote has lost nothing.
*/
{% import 'library/state/table.sql' as state %}
{% import 'library/types.sql' as types %}
{% import 'library/whole/types.sql' as whole %}
CREATE OR REPLACE PROCEDURE `{{ library }}.take_census`(
  p_flow {{ types.flow }}, p_recorded {{ whole.census }}, OUT p_census {{ whole.census }}, OUT p_lost_ids STRING
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_dates_sql STRING DEFAULT `{{ library }}.input_dates_sql`(
    ARRAY(SELECT i.id FROM UNNEST(`{{ library }}.input_tables`(p_flow)) AS i)
  );
  DECLARE v_losses ARRAY<STRUCT<id STRING, row_count INT64>>;
  DECLARE v_done INT64 DEFAULT 0;
  DECLARE v_loss STRUCT<id STRING, row_count INT64>;
  DECLARE v_input {{ types.destination }};
  DECLARE v_written_rows INT64;

  SET p_census = [];
  SET p_lost_ids = NULL;
  IF v_dates_sql IS NULL THEN
    RETURN;
  END IF;
  EXECUTE IMMEDIATE CONCAT(
    'WITH input_dates AS (', v_dates_sql, '), tables AS (SELECT t.* FROM UNNEST(', p_flow.lookup_tables_sql, ') AS t)',
    r""" SELECT * FROM (
{% include 'library/whole/steps/census.sql' %}

)"""
  )
  INTO p_census, v_losses
  USING p_flow AS flow, p_recorded AS recorded;

  WHILE v_done < ARRAY_LENGTH(v_losses) DO
    SET v_loss = v_losses[OFFSET(v_done)];
    SET v_done = v_done + 1;
    CALL `{{ library }}.find_destination`(v_loss.id, v_input);
    EXECUTE IMMEDIATE FORMAT(
      'SELECT IFNULL(SUM(row_count), MAX(whole_build.row_count)) FROM (%s)',
      {{ state.query('v_loss.id', 'v_input.has_state', whole.columns) }}
    )
    INTO v_written_rows;
    IF v_written_rows IS DISTINCT FROM v_loss.row_count THEN
      SET p_lost_ids = CONCAT(IFNULL(CONCAT(p_lost_ids, ' and '), ''), v_loss.id);
    END IF;
  END WHILE;
END
