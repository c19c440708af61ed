/*
Internal: counts the values that the destination holds on some dates, into a temporary table for `guard_values`. Gives
the query that counts them again in `p_table_id`, or NULL if that is a successor whose dates the old table cannot tell.
*/
{% import 'library/types.sql' as types %}
CREATE OR REPLACE PROCEDURE `{{ library }}.count_old_values`(
  p_flow {{ types.flow }}, p_table_id STRING, p_layout {{ types.layout }}, p_dates ARRAY<DATE>, p_risk STRING,
  OUT p_counts_sql STRING
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_is_in_place BOOL DEFAULT p_table_id = p_flow.destination_id;
  DECLARE v_trusts_fills BOOL DEFAULT v_is_in_place AND p_flow.options.on_schema_change != 'ignore'
    AND p_risk != 'edited' AND ARRAY_LENGTH(p_flow.sources) = 1;
  DECLARE v_old_layout {{ types.layout }} DEFAULT p_layout;

  SET p_counts_sql = NULL;
  IF NOT v_is_in_place THEN
    CALL `{{ library }}.describe_table`(p_flow.destination_id, v_old_layout);
  END IF;
  IF LOWER(v_old_layout.date_column) = LOWER(p_layout.date_column) THEN
    EXECUTE IMMEDIATE CONCAT(
      'CREATE OR REPLACE TEMP TABLE bqtools_old_values AS ',
      `{{ library }}.value_counts_sql`(
        p_flow.destination_id, v_old_layout, v_trusts_fills, p_flow.options.lookups, p_dates
      )
    );
    SET p_counts_sql = `{{ library }}.value_counts_sql`(
      p_table_id, p_layout, v_trusts_fills, p_flow.options.lookups, p_dates
    );
  END IF;
END
