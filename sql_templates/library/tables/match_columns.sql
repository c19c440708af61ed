/*
Internal: sets a layout's insert lists so that rows with the layout's columns go into a table with `p_target`, by name.
A column that only one side has is left out.
*/
{% import 'library/tables/types.sql' as table_types %}
{% import 'library/types.sql' as types %}
CREATE OR REPLACE PROCEDURE `{{ library }}.match_columns`(
  p_target {{ types.columns }}, INOUT p_layout {{ types.layout }}
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_changes {{ types.changes }} DEFAULT `{{ library }}.field_changes`(p_layout.columns, p_target);
  DECLARE v_pieces {{ table_types.pieces }} DEFAULT `{{ library }}.conversion_pieces`(v_changes);

  SET p_layout = (
    SELECT AS STRUCT
      p_layout.columns,
      p_layout.date_column,
      p_layout.date_type,
      p_layout.clustering,
      IFNULL(STRING_AGG(CONCAT(', ', quoted_name), '' ORDER BY position), '') AS insert_names,
      IFNULL(STRING_AGG(CONCAT(', ', IFNULL(converted.text, quoted_name)), '' ORDER BY position), '') AS insert_values
    FROM (
      SELECT c.name, `{{ library }}.quoted`(c.name) AS quoted_name, position
      FROM UNNEST(p_layout.columns) AS c WITH OFFSET AS position
      WHERE
        LOWER(c.name) != LOWER(p_layout.date_column)
        AND LOWER(c.name) IN (SELECT LOWER(t.name) FROM UNNEST(p_target) AS t)
    ) AS inserted
    LEFT JOIN (SELECT n.name, n.text FROM UNNEST(`{{ library }}.nest_sql`(v_pieces)) AS n) AS converted
      ON LOWER(inserted.name) = LOWER(converted.name)
  );
END
