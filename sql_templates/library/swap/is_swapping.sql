/*
Internal: whether any table of an unfinished swap exists.
*/
{% import 'library/ids.sql' as ids %}
{% import 'library/types.sql' as types %}
CREATE OR REPLACE FUNCTION `{{ library }}.is_swapping`(p_tables {{ types.tables }}, p_destination_id STRING)
RETURNS BOOL
AS (
  EXISTS(
    SELECT 1
    FROM UNNEST(p_tables) AS t
    WHERE t.id IN (
      {{ ids.own_table('p_destination_id', 'new') }},
      {{ ids.own_table('p_destination_id', 'old') }},
      {{ ids.own_table('p_destination_id', 'staged') }}
    )
  )
)
OPTIONS (description = {{ description | literal }})
