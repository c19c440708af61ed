/*
Internal: makes an existing table ready for a transform's rows under an `on_schema_change` policy, or raises before any
row changes. Gives the table's layout with the columns to insert.
*/
{% import 'library/types.sql' as types %}
CREATE OR REPLACE PROCEDURE `{{ library }}.align_columns`(
  p_table_id STRING, p_existing {{ types.layout }}, p_columns {{ types.columns }}, p_policy STRING,
  p_table_options JSON,
  OUT p_layout {{ types.layout }}
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_changes {{ types.changes }} DEFAULT `{{ library }}.column_changes`(p_existing.columns, p_columns);
  DECLARE v_columns {{ types.columns }} DEFAULT p_columns;
  DECLARE v_refusal STRING;
  DECLARE v_additions STRING;

  IF p_existing.date_column IS NULL THEN
    RAISE USING MESSAGE = FORMAT(
      '%s is not partitioned by day on a DATE, DATETIME or TIMESTAMP column. %s',
      p_table_id, 'Rebuild it with execution_mode full, or choose another destination.'
    );
  END IF;

  IF ARRAY_LENGTH(v_changes) > 0 THEN
    SET v_refusal = (
      SELECT
        STRING_AGG(
          CASE
            WHEN c.old_type IS NULL THEN IF(p_policy = 'fail', FORMAT('has the new column %s', c.name), NULL)
            WHEN c.new_type IS NULL
              THEN IF(p_policy = 'fail' OR c.name = p_existing.date_column, FORMAT('lacks the column %s', c.name), NULL)
            ELSE FORMAT('gives %s as %s, but the table has %s', c.name, c.new_type, c.old_type)
          END,
          '; it '
        )
      FROM UNNEST(v_changes) AS c
    );
    IF v_refusal IS NOT NULL THEN
      RAISE USING MESSAGE = FORMAT(
        'The transform does not fit %s (on_schema_change is %s): it %s. %s', p_table_id, p_policy, v_refusal,
        'Return the columns as the table has them, or rebuild the table with execution_mode full.'
      );
    END IF;

    SET v_additions = (
      SELECT
        STRING_AGG(
          CONCAT(
            'ADD COLUMN IF NOT EXISTS ', `{{ library }}.quoted`(c.name), ' ', c.new_type,
            `{{ library }}.column_options_sql`(c.name, p_table_options)
          ),
          ', ' ORDER BY position
        )
      FROM UNNEST(v_changes) AS c WITH OFFSET AS position
      WHERE c.old_type IS NULL
    );
    IF p_policy = 'ignore' THEN
      SET v_columns = ARRAY(
        SELECT c FROM UNNEST(p_columns) AS c WHERE c.name NOT IN (SELECT added.name FROM UNNEST(v_changes) AS added)
      );
    ELSEIF v_additions IS NOT NULL THEN
      EXECUTE IMMEDIATE FORMAT('ALTER TABLE `%s` %s', p_table_id, v_additions);
    END IF;
  END IF;

  SET p_layout = STRUCT(v_columns AS columns, p_existing.date_column, p_existing.date_type, p_existing.clustering);
END
