/*
Internal: sets the table options and column descriptions of an existing table.
*/
{% import 'library/types.sql' as types %}
CREATE OR REPLACE PROCEDURE `{{ library }}.apply_table_options`(
  p_table_id STRING, p_columns {{ types.columns }}, p_table_options JSON
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_options, v_descriptions STRING;

  SET (v_options, v_descriptions) = (
    SELECT AS STRUCT
      `{{ library }}.options_sql`(`{{ library }}.table_option_values`(p_table_options)) AS table_options,
      STRING_AGG(
        CONCAT(
          'ALTER COLUMN ', `{{ library }}.quoted`(c.name), ' SET',
          `{{ library }}.column_options_sql`(c.name, p_table_options)
        ),
        ', '
      ) AS descriptions
    FROM UNNEST(p_columns) AS c
    WHERE `{{ library }}.column_options_sql`(c.name, p_table_options) != ''
  );
  IF v_options != '' THEN
    EXECUTE IMMEDIATE FORMAT('ALTER TABLE `%s` SET %s', p_table_id, v_options);
  END IF;
  IF v_descriptions IS NOT NULL THEN
    EXECUTE IMMEDIATE FORMAT('ALTER TABLE `%s` %s', p_table_id, v_descriptions);
  END IF;
END
