/*
Internal: the conversion of a shard's fields into another schema, where a used value that would not stay the same raises
instead. An array that the shard lacks is empty, as under a wildcard.
*/
{% import 'library/tables/paths.sql' as paths %}
{% import 'library/tables/types.sql' as table_types %}
{% import 'library/types.sql' as types %}
CREATE OR REPLACE FUNCTION `{{ library }}.exact_pieces`(
  p_changes {{ types.changes }}, p_used_pattern STRING, p_table_name STRING
)
RETURNS {{ table_types.pieces }}
AS (
  ARRAY(
    SELECT AS STRUCT
      path,
      CASE
        WHEN kind = 'added' AND {{ paths.is_array('new_type') }} THEN CONCAT(new_type, '[]')
        WHEN NOT is_checked THEN opening
        WHEN kind = 'cast' AND NOT {{ paths.is_array('old_type') }}
          THEN FORMAT(
            'IF(%s IS NULL OR %s = %s, %s, %s)',
            value, value, `{{ library }}.cast_sql`(opening, new_type, old_type), opening, refusal
          )
        ELSE FORMAT("IF(TO_JSON_STRING(%s) IN ('null', '[]'), CAST(NULL AS %s), %s)", value, new_type, refusal)
      END AS opening,
      IF(is_checked, IFNULL(REGEXP_EXTRACT(closing, r' AS `[^`]*`$'), ''), closing) AS closing
    FROM (
      SELECT
        piece.*,
        change.kind,
        change.old_type,
        change.new_type,
        change.kind IN ('cast', 'replaced')
        AND (
          REGEXP_CONTAINS({{ paths.plain('change.path') }}, p_used_pattern) OR {{ paths.has_fields('change.new_type') }}
        ) AS is_checked,
        `{{ library }}.field_sql`(change.path) AS value,
        FORMAT(
          'ERROR(%T)',
          FORMAT(
            'Shards like %s have %s as %s, with a value that the latest shard, which has it as %s, cannot hold. %s',
            p_table_name, change.path, change.old_type, change.new_type, 'Create the shard again with that type.'
          )
        ) AS refusal
      FROM (
        SELECT p.path, p.opening, p.closing, position
        FROM UNNEST(`{{ library }}.conversion_pieces`(p_changes)) AS p WITH OFFSET AS position
      ) AS piece
      INNER JOIN (SELECT c.* FROM UNNEST(p_changes) AS c) AS change ON piece.path = change.path
    )
    ORDER BY position
  )
)
OPTIONS (description = {{ description | literal }})
