/*
Internal: creates an empty table unless it exists. With `p_own_expiry` the dataset's default expiries do not apply,
which takes an ALTER, since CREATE skips an option that is NULL.
*/
{% import 'flow/types.sql' as types %}
CREATE OR REPLACE PROCEDURE `{{ library }}.create_table`(
  p_table_id STRING, p_layout {{ types.layout }}, p_table_options JSON, p_inherited {{ types.option_values }},
  p_own_expiry BOOL
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_values {{ types.option_values }} DEFAULT ARRAY_CONCAT(
    `{{ library }}.table_option_values`(p_table_options), p_inherited
  );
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
    `{{ library }}.options_sql`(v_values)
  );

  CALL `{{ library }}.create_if_missing`(p_table_id, v_definition);
  IF p_own_expiry THEN
    EXECUTE IMMEDIATE FORMAT(
      'ALTER TABLE `%s` SET %s',
      p_table_id,
      `{{ library }}.options_sql`(
        ARRAY_CONCAT(
          v_values,
          [
            STRUCT('expiration_timestamp' AS name, 'NULL' AS value),
            STRUCT('partition_expiration_days' AS name, 'NULL' AS value)
          ]
        )
      )
    );
  END IF;
END
