/*
Internal: what a list from `tables_sql` says of a destination and its companions.
*/
{% import 'library/ids.sql' as ids %}
{% import 'library/types.sql' as types %}
{% import 'library/metadata/companions.sql' as companions %}
CREATE OR REPLACE FUNCTION `{{ library }}.destination_facts`(p_id STRING, p_tables {{ types.tables }})
RETURNS {{ types.destination }}
AS ((
  SELECT AS STRUCT
    MAX(IF(t.id = p_id, t.created_at, NULL)) AS created_at,
    MAX(IF(t.id = p_id, t.modified_at, NULL)) AS modified_at,
    MAX(IF(t.id = p_id, t.row_count, NULL)) AS row_count,
    MAX(IF(t.id = p_id, t.size_bytes, NULL)) AS size_bytes,
    COUNTIF(t.id = {{ ids.own_table('p_id', 'state') }}) > 0 AS has_state,
    COUNTIF(t.id = {{ ids.run_log('p_id') }}) > 0 AS has_log,
    COUNTIF(t.id = {{ ids.own_table('p_id', 'keys') }}) > 0 AS has_keys,
    COUNTIF(t.id IN ({{ companions.of_swap('p_id') }})) > 0 AS is_swapping
  FROM UNNEST(p_tables) AS t
))
OPTIONS (description = {{ description | literal }})
