/*
Internal: the list that `run_flows` is given, or an error that says what is wrong with it. Each flow checks its own
options when it runs.
*/
{% import 'library/ids.sql' as ids %}
{% import 'library/chain/types.sql' as chain %}
{% set keys = [
  'name', 'kind', 'source', 'transform', 'destination', 'execution_options', 'destination_table_options', 'exports'
] %}
CREATE OR REPLACE FUNCTION `{{ library }}.typed_calls`(p_flows ARRAY<JSON>)
RETURNS {{ chain.calls }}
AS (
  IF(
    ARRAY_LENGTH(p_flows) BETWEEN 1 AND {{ chain.max_flows }},
    ARRAY(
      SELECT AS STRUCT
        IFNULL(JSON_VALUE(entry, '$.name'), JSON_VALUE(entry, '$.destination')) AS name,
        IF(problem IS NULL, kind, ERROR(FORMAT('Entry %d of flows %s', position + 1, problem))) AS kind,
        JSON_VALUE(entry, '$.source') AS source_id,
        JSON_VALUE(entry, '$.transform') AS transform_id,
        IF(
          problem IS NULL,
          {{ ids.checked("JSON_VALUE(entry, '$.destination')", 'A destination in flows') | indent(10) }},
          NULL
        ) AS destination_id,
        JSON_QUERY(entry, '$.execution_options') AS execution,
        JSON_QUERY(entry, '$.destination_table_options') AS table_options,
        ARRAY(
          SELECT AS STRUCT JSON_VALUE(wanted, '$.url') AS url, JSON_VALUE(wanted, '$.format') AS file_format
          FROM UNNEST(JSON_QUERY_ARRAY(entry, '$.exports')) AS wanted WITH OFFSET AS place
          ORDER BY place
        ) AS exports,
        FARM_FINGERPRINT(TO_JSON_STRING(entry)) AS entry_hash
      FROM (
        SELECT
          *,
          CASE
            WHEN JSON_TYPE(entry) IS DISTINCT FROM 'object' THEN 'is not a JSON object.'
            WHEN unknown_key IS NOT NULL
              THEN FORMAT('has the unknown key %s. Use {{ keys | join(", ") }}.', unknown_key)
            WHEN kind NOT IN ('incremental', 'table', 'view')
              THEN FORMAT('has the kind %T. Use incremental, table or view.', kind)
            WHEN (kind = 'incremental') != (JSON_VALUE(entry, '$.source') IS NOT NULL)
              THEN 'needs a source if its kind is incremental, and takes none otherwise.'
            WHEN kind = 'view' AND JSON_QUERY(entry, '$.destination_table_options') IS NOT NULL
              THEN 'is a view, which takes no destination_table_options.'
            WHEN JSON_TYPE(JSON_QUERY(entry, '$.exports')) != 'array' THEN 'has exports that are not a list.'
          END AS problem
        FROM (
          SELECT
            entry,
            position,
            IFNULL(JSON_VALUE(entry, '$.kind'), 'incremental') AS kind,
            (
              SELECT MIN(key)
              FROM UNNEST(JSON_KEYS(entry, 1)) AS key
              WHERE key NOT IN ({{ keys | map('literal') | join(', ') }})
            ) AS unknown_key
          FROM UNNEST(p_flows) AS entry WITH OFFSET AS position
        )
      )
      ORDER BY position
    ),
    ERROR('flows must list from 1 to {{ chain.max_flows }} flows. Split a longer list over several calls.')
  )
)
OPTIONS (description = {{ description | literal }})
