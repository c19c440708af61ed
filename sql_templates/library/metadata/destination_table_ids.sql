/*
Internal: a destination, its state table, and the tables that exist only during a swap.
*/
CREATE OR REPLACE FUNCTION `{{ library }}.destination_table_ids`(p_destination_id STRING)
RETURNS ARRAY<STRING>
AS ([
  p_destination_id,
  `{{ library }}.own_table_id`(p_destination_id, 'state'),
  `{{ library }}.own_table_id`(p_destination_id, 'new'),
  `{{ library }}.own_table_id`(p_destination_id, 'old'),
  `{{ library }}.own_table_id`(p_destination_id, 'staged')
])
OPTIONS (description = {{ description | literal }})
