/*
Internal: creates an empty table unless it exists. `p_values` go into its OPTIONS list. A layout without a date
column is partitioned by the expression `p_partitioning`, or if that is NULL, not at all.

It never takes its dataset's default collation, so that what reads it gives the same rows in every dataset.
*/
{% import 'library/types.sql' as types %}
CREATE OR REPLACE PROCEDURE `{{ library }}.create_table`(
  p_table_id STRING, p_layout {{ types.layout }}, p_partitioning STRING, p_table_options JSON,
  p_values {{ types.option_values }}, p_default_collation STRING
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_definition STRING DEFAULT FORMAT(
    '(%s) DEFAULT COLLATE %T %s %s %s',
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
    p_default_collation,
    CASE
      WHEN p_layout.date_column IS NULL THEN IFNULL(CONCAT('PARTITION BY ', p_partitioning), '')
      WHEN p_layout.date_type = 'DATE' THEN FORMAT('PARTITION BY `%s`', p_layout.date_column)
      ELSE FORMAT('PARTITION BY DATE(`%s`)', p_layout.date_column)
    END,
    (
      SELECT IFNULL(CONCAT('CLUSTER BY ', STRING_AGG(`{{ library }}.quoted`(name), ', ' ORDER BY position)), '')
      FROM UNNEST(p_layout.clustering) AS name WITH OFFSET AS position
    ),
    `{{ library }}.options_sql`(p_values)
  );

  CALL `{{ library }}.create_if_missing`(p_table_id, v_definition);
END
