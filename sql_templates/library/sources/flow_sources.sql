/*
Internal: the sources of a flow, its own first, with what `p_tables` says of each.

The record of landed files is a view, which outlives the table that it describes. It vouches only for that table.
*/
{% import 'library/ids.sql' as ids %}
{% import 'library/types.sql' as types %}
CREATE OR REPLACE FUNCTION `{{ library }}.flow_sources`(
  p_source_id STRING, p_options {{ types.options }}, p_tables {{ types.tables }}
)
RETURNS {{ types.sources }}
AS (
  ARRAY(
    SELECT AS STRUCT
      id,
      IF(id = p_source_id, 0, FARM_FINGERPRINT(id)) AS source,
      ENDS_WITH(id, '_') AS is_sharded,
      itself.is_table,
      itself.row_count,
      itself.created_at,
      CASE record.is_table WHEN TRUE THEN record.created_at WHEN FALSE THEN itself.created_at END AS vouches_since,
      id IN UNNEST(p_options.allow_history_loss) OR '*' IN UNNEST(p_options.allow_history_loss) AS may_lose
    FROM (
      SELECT
        named AS id,
        (SELECT t FROM UNNEST(p_tables) AS t WHERE t.id = named) AS itself,
        (SELECT t FROM UNNEST(p_tables) AS t WHERE t.id = {{ ids.own_table('named', 'state') }}) AS record
      FROM UNNEST(ARRAY_CONCAT([p_source_id], p_options.additional_sources)) AS named WITH OFFSET AS position
      WHERE position = 0 OR named != p_source_id
    )
    ORDER BY id != p_source_id, id
  )
)
OPTIONS (description = {{ description | literal }})
