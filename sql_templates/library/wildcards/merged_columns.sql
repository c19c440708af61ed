/*
Internal: one schema with the fields that only another has added, at any depth. `p_changes` lead from that other to it.
*/
{% import 'library/tables/paths.sql' as paths %}
{% import 'library/types.sql' as types %}
CREATE OR REPLACE FUNCTION `{{ library }}.merged_columns`(p_columns {{ types.columns }}, p_changes {{ types.changes }})
RETURNS {{ types.columns }}
AS (
  ARRAY(
    SELECT AS STRUCT IFNULL(own.name, merged.name) AS name, IFNULL(merged.text, own.data_type) AS data_type
    FROM (SELECT c.name, c.data_type, position FROM UNNEST(p_columns) AS c WITH OFFSET AS position) AS own
    FULL JOIN (
      SELECT n.name, n.text, position
      FROM
        UNNEST(
          `{{ library }}.nest_sql`(
            ARRAY(
              SELECT AS STRUCT
                c.path,
                CONCAT(
                  IF(STRPOS(c.path, '.') > 0, FORMAT('`%s` ', {{ paths.name('c.path') }}), ''),
                  IF(c.kind = 'fields', REGEXP_EXTRACT(c.new_type, r'^.*?STRUCT<'), IFNULL(c.new_type, c.old_type))
                ) AS opening,
                IF(c.kind = 'fields', IF({{ paths.is_array('c.new_type') }}, '>>', '>'), '') AS closing
              FROM UNNEST(p_changes) AS c WITH OFFSET AS position
              ORDER BY position
            )
          )
        ) AS n WITH OFFSET AS position
    ) AS merged ON LOWER(own.name) = LOWER(merged.name)
    ORDER BY own.position NULLS LAST, merged.position
  )
)
OPTIONS (description = {{ description | literal }})
