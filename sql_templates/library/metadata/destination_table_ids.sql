/*
Internal: a destination, its state table, and the tables that exist only during a swap.
*/
{% import 'library/ids.sql' as ids %}
CREATE OR REPLACE FUNCTION `{{ library }}.destination_table_ids`(p_destination_id STRING)
RETURNS ARRAY<STRING>
AS ([
  p_destination_id,
  {{ ids.own_table('p_destination_id', 'state') }},
  {{ ids.own_table('p_destination_id', 'new') }},
  {{ ids.own_table('p_destination_id', 'old') }},
  {{ ids.own_table('p_destination_id', 'staged') }}
])
OPTIONS (description = {{ description | literal }})
