/*
Internal: what to tell the caller of a flow's dependencies: which have been touched but not compared, which have been
edited since the last deploy, and which names have turned up in those.
*/
{% import 'library/types.sql' as types %}
CREATE OR REPLACE FUNCTION `{{ library }}.dependency_findings`(
  p_uncompared STRING, p_edited STRING, p_unlisted STRING
)
RETURNS {{ types.findings }}
AS (
  ARRAY(
    SELECT AS STRUCT found.code, found.level, ARRAY<DATE>[] AS dates, found.message, CAST(NULL AS STRING) AS detail
    FROM
      UNNEST([
        STRUCT(
          'uncompared' AS code,
          'note' AS level,
          CONCAT(
            'May have changed: ', p_uncompared, '. The next run compares it, or if it is large, the first for which',
            ' max_rebuild_gb has room.'
          ) AS message
        ),
        STRUCT(
          'edited' AS code,
          'note' AS level,
          CONCAT(
            'Edited since the last deploy: ', p_edited, '. Run bqtools deploy, which finds the inputs and the window',
            ' anew. Until then, lookups are compared whole.'
          ) AS message
        ),
        STRUCT(
          'unwatched' AS code,
          'warning' AS level,
          CONCAT(
            'Since the last deploy the transform, or a view or function of it, has come to name ', p_unlisted,
            '. Changes there are not seen. Run bqtools deploy.'
          ) AS message
        )
      ]) AS found
    WHERE found.message IS NOT NULL
    ORDER BY found.code
  )
)
OPTIONS (description = {{ description | literal }})
