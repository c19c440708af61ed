/*
Internal: the functions that a transform calls, with their code from `p_functions`. It raises if one is missing.
*/
{% import 'library/types.sql' as types %}
CREATE OR REPLACE FUNCTION `{{ library }}.function_dependencies`(p_ids ARRAY<STRING>, p_functions {{ types.functions }})
RETURNS {{ types.dependencies }}
AS (
  ARRAY(
    SELECT AS STRUCT
      FARM_FINGERPRINT(CONCAT('function ', function_id)) AS dependency,
      function_id AS id,
      'function' AS kind,
      COALESCE(
        f.code.content,
        ERROR(CONCAT(
          function_id, ' does not exist, but is among the functions of this flow. Restore it, or run bqtools deploy if',
          ' the transform no longer calls it.'
        ))
      ) AS content,
      f.code.names,
      f.signature AS version,
      TRUE AS is_versioned,
      CAST(NULL AS INT64) AS row_count,
      0 AS size_bytes,
      f.modified_at
    FROM UNNEST(p_ids) AS function_id
    LEFT JOIN (SELECT listed.* FROM UNNEST(p_functions) AS listed) AS f ON function_id = f.id
    ORDER BY function_id
  )
)
OPTIONS (description = {{ description | literal }})
