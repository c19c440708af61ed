/*
Internal: whether any table of an unfinished swap exists.
*/
{% import 'library/types.sql' as types %}
CREATE OR REPLACE FUNCTION `{{ library }}.is_swapping`(p_tables {{ types.tables }}, p_destination_id STRING)
RETURNS BOOL
AS (
  EXISTS(
    SELECT 1
    FROM UNNEST(p_tables) AS t, UNNEST(['new', 'old', 'staged']) AS role
    WHERE t.id = `{{ library }}.own_table_id`(p_destination_id, role)
  )
)
OPTIONS (description = {{ description | literal }})
