/*
Internal: a query for the state of a table, which is that of a new one if it has no state table.
*/
{% import 'library/types.sql' as types %}
CREATE OR REPLACE FUNCTION `{{ library }}.state_sql`(p_table_id STRING, p_tables {{ types.tables }})
RETURNS STRING
AS (
  IF(
    `{{ library }}.has_table`(p_tables, `{{ library }}.own_table_id`(p_table_id, 'state')),
    FORMAT('SELECT * FROM `%s`', `{{ library }}.own_table_id`(p_table_id, 'state')),
    `{{ library }}.new_state_sql`()
  )
)
OPTIONS (description = {{ description | literal }})
