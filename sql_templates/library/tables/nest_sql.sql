/*
Internal: puts each field's SQL inside its parent's, and gives the text of each column. Siblings keep their order.

A function cannot recurse, so each piece gets a key made of the positions of its ancestors. Sorted by key, a field's
opening comes before all that lies below it, and its closing after.
*/
{% import 'library/tables/paths.sql' as paths %}
{% import 'library/tables/types.sql' as table_types %}
CREATE OR REPLACE FUNCTION `{{ library }}.nest_sql`(p_pieces {{ table_types.pieces }})
RETURNS {{ table_types.column_texts }}
AS (
  ARRAY(
    WITH pieces AS (
      SELECT
        p.path,
        p.closing,
        position,
        CONCAT(
          IF(
            STRPOS(p.path, '.') > 0 AND position > MIN(position) OVER (PARTITION BY {{ paths.parent('p.path') }}),
            ', ',
            ''
          ),
          p.opening
        ) AS opening
      FROM UNNEST(p_pieces) AS p WITH OFFSET AS position
    ),

    keyed AS (
      SELECT
        p.path,
        p.opening,
        p.closing,
        STRING_AGG(LPAD(CAST(step.position AS STRING), 5, '0'), '' ORDER BY LENGTH(step.path)) AS sort_key
      FROM pieces AS p
      CROSS JOIN pieces AS step
      WHERE {{ paths.is_within('p.path', 'step.path') }}
      GROUP BY p.path, p.opening, p.closing
    )

    SELECT AS STRUCT
      MAX(IF(STRPOS(path, '.') = 0, path, NULL)) AS name,
      STRING_AGG(IF(is_closing, closing, opening), '' ORDER BY CONCAT(sort_key, IF(is_closing, 'z', ''))) AS text
    FROM keyed, UNNEST([FALSE, TRUE]) AS is_closing
    GROUP BY LEFT(sort_key, 5)
    ORDER BY MIN(sort_key)
  )
)
OPTIONS (description = {{ description | literal }})
