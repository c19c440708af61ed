/*
Internal: the tables behind a flow's lookups, as far as their metadata can be read. One `is_guarded` unless its losses
are allowed.
*/
{% import 'library/types.sql' as types %}
CREATE OR REPLACE FUNCTION `{{ library }}.input_tables`(p_flow {{ types.flow }})
RETURNS ARRAY<STRUCT<id STRING, days INT64, is_guarded BOOL>>
AS (
  ARRAY(
    SELECT AS STRUCT
      table_id AS id,
      IF(COUNT(days) = COUNT(*), MAX(days), NULL) AS days,
      LOGICAL_OR(is_guarded) AS is_guarded
    FROM (
      SELECT
        table_id,
        l.days,
        '*' NOT IN UNNEST(p_flow.options.allow_history_loss) AND l.id NOT IN UNNEST(p_flow.options.allow_history_loss)
        AND table_id NOT IN UNNEST(p_flow.options.allow_history_loss) AS is_guarded
      FROM UNNEST(p_flow.options.lookups) AS l, UNNEST(IF(ARRAY_LENGTH(l.reads) > 0, l.reads, [l.id])) AS table_id
      WHERE
        l.id IN (SELECT d.id FROM UNNEST(p_flow.dependencies) AS d WHERE d.kind = 'lookup' AND d.is_versioned)
        AND table_id NOT IN UNNEST(p_flow.options.definitions.views)
    )
    GROUP BY table_id
    ORDER BY table_id
  )
)
OPTIONS (description = {{ description | literal }})
