/*
Internal: whether a list from `tables_sql` holds the id.
*/
{% import 'library/types.sql' as types %}
CREATE OR REPLACE FUNCTION `{{ library }}.has_table`(p_tables {{ types.tables }}, p_id STRING)
RETURNS BOOL
AS (EXISTS(SELECT 1 FROM UNNEST(p_tables) AS t WHERE t.id = p_id))
OPTIONS (description = {{ description | literal }})
