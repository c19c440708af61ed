/*
Internal: appends columns to a table, with the descriptions that the table options give them.
*/
{% import 'library/types.sql' as types %}
CREATE OR REPLACE PROCEDURE `{{ library }}.add_columns`(
  p_table_id STRING, p_added {{ types.columns }}, p_table_options JSON
)
OPTIONS (description = {{ description | literal }})
BEGIN
  CALL `{{ library }}.note_lacking_columns`(p_table_id, p_added);
  EXECUTE IMMEDIATE (
    SELECT
      FORMAT(
        'ALTER TABLE `%s` %s',
        p_table_id,
        STRING_AGG(
          CONCAT(
            'ADD COLUMN IF NOT EXISTS ', `{{ library }}.quoted`(c.name), ' ', c.data_type,
            `{{ library }}.column_options_sql`(c.name, p_table_options)
          ),
          ', ' ORDER BY position
        )
      )
    FROM UNNEST(p_added) AS c WITH OFFSET AS position
  );
END
