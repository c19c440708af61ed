/*
Internal: a query for the state of a table, which is that of a new one if it has no state table.
*/
{% import 'library/ids.sql' as ids %}
{% import 'library/types.sql' as types %}
CREATE OR REPLACE FUNCTION `{{ library }}.state_sql`(p_table_id STRING, p_tables {{ types.tables }})
RETURNS STRING
AS (
  IF(
    `{{ library }}.has_table`(p_tables, {{ ids.own_table('p_table_id', 'state') }}),
    FORMAT('SELECT * FROM `%s`', {{ ids.own_table('p_table_id', 'state') }}),
    `{{ library }}.new_state_sql`()
  )
)
OPTIONS (description = {{ description | literal }})
