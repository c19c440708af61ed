/*
Internal: a flow's watched lookups and its views, with what `p_tables` says of each. It raises if one is missing. If
`p_tables` is NULL, their metadata cannot be read, and none has a version.

A lookup's version also covers which columns are compared, and by which key. A view that is a lookup has one only if
all that it reads is listed, and is a table or one of the flow's views.
*/
{% import 'library/types.sql' as types %}
CREATE OR REPLACE FUNCTION `{{ library }}.table_dependencies`(
  p_lookups {{ types.lookups }}, p_views ARRAY<STRING>, p_tables {{ types.tables }}
)
RETURNS {{ types.dependencies }}
AS (
  ARRAY(
    SELECT AS STRUCT
      FARM_FINGERPRINT(CONCAT(kind, ' ', id)) AS dependency,
      id,
      kind,
      CAST(NULL AS INT64) AS content,
      ARRAY<STRING>[] AS names,
      IF(
        p_tables IS NOT NULL AND missing_id IS NOT NULL,
        ERROR(CONCAT(
          missing_id, ' does not exist, but is among the ', kind, 's of this flow. Restore it, correct the id, or run',
          ' bqtools deploy if the transform no longer reads it.'
        )),
        version
      ) AS version,
      is_versioned,
      row_count,
      size_bytes,
      modified_at
    FROM (
      SELECT
        named.id,
        named.kind,
        MIN(IF(t.id IS NULL, named.table_id, NULL)) AS missing_id,
        BIT_XOR(
          FARM_FINGERPRINT(
            FORMAT(
              '%s %s %t %t %t', named.table_id, named.shape, UNIX_MILLIS(t.created_at), UNIX_MILLIS(t.modified_at),
              t.row_count
            )
          )
        ) AS version,
        LOGICAL_AND(t.id IS NOT NULL AND (t.is_table OR named.is_seen_through)) AS is_versioned,
        SUM(t.row_count) AS row_count,
        IFNULL(SUM(t.size_bytes), 0) AS size_bytes,
        MAX(t.modified_at) AS modified_at
      FROM (
        SELECT DISTINCT
          l.id, 'lookup' AS kind, table_id, TO_JSON_STRING(STRUCT(l.key, l.columns)) AS shape,
          ARRAY_LENGTH(l.reads) > 0 AND (table_id = l.id OR table_id IN UNNEST(p_views)) AS is_seen_through
        FROM UNNEST(p_lookups) AS l, UNNEST(ARRAY_CONCAT([l.id], l.reads)) AS table_id
        WHERE l.on_change IS DISTINCT FROM 'keep'
        UNION ALL
        SELECT view_id AS id, 'view' AS kind, view_id AS table_id, '' AS shape, TRUE AS is_seen_through
        FROM UNNEST(p_views) AS view_id
      ) AS named
      LEFT JOIN (SELECT listed.* FROM UNNEST(p_tables) AS listed) AS t ON named.table_id = t.id
      GROUP BY named.id, named.kind
    )
    ORDER BY kind, id
  )
)
OPTIONS (description = {{ description | literal }})
