/*
Internal: creates an empty table unless it exists. `p_values` go into its OPTIONS list.
*/
{% import 'library/types.sql' as types %}
CREATE OR REPLACE PROCEDURE `{{ library }}.create_table`(
  p_table_id STRING, p_layout {{ types.layout }}, p_table_options JSON, p_values {{ types.option_values }}
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_definition STRING DEFAULT FORMAT(
    '(%s) PARTITION BY %s %s %s',
    (
      SELECT
        STRING_AGG(
          CONCAT(
            `{{ library }}.quoted`(c.name), ' ', c.data_type,
            `{{ library }}.column_options_sql`(c.name, p_table_options)
          ),
          ', ' ORDER BY position
        )
      FROM UNNEST(p_layout.columns) AS c WITH OFFSET AS position
    ),
    IF(
      p_layout.date_type = 'DATE', `{{ library }}.quoted`(p_layout.date_column),
      FORMAT('DATE(%s)', `{{ library }}.quoted`(p_layout.date_column))
    ),
    (
      SELECT IFNULL(CONCAT('CLUSTER BY ', STRING_AGG(`{{ library }}.quoted`(name), ', ' ORDER BY position)), '')
      FROM UNNEST(p_layout.clustering) AS name WITH OFFSET AS position
    ),
    `{{ library }}.options_sql`(p_values)
  );

  CALL `{{ library }}.create_if_missing`(p_table_id, v_definition);
END
