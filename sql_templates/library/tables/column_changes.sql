/*
Internal: how a transform's columns differ from a table's, by name. Types are compared without case, length limits,
collations and NOT NULL; a struct with other fields, or the same in another order, is another type.
*/
{% import 'library/types.sql' as types %}
CREATE OR REPLACE FUNCTION `{{ library }}.column_changes`(p_table {{ types.columns }}, p_transform {{ types.columns }})
RETURNS {{ types.changes }}
AS (
  ARRAY(
    SELECT AS STRUCT
      MAX(name) AS name,
      MAX(IF(is_new, NULL, data_type)) AS old_type,
      MAX(IF(is_new, data_type, NULL)) AS new_type
    FROM (
      SELECT
        c.name, c.data_type, position, position >= ARRAY_LENGTH(p_table) AS is_new,
        REGEXP_REPLACE(LOWER(c.data_type), r"\([\d, ]*\)| not null| collate '[^']*'|`", '') AS plain_type
      FROM UNNEST(ARRAY_CONCAT(p_table, p_transform)) AS c WITH OFFSET AS position
    ) AS side
    GROUP BY LOWER(side.name)
    HAVING COUNT(*) = 1 OR MIN(side.plain_type) != MAX(side.plain_type)
    ORDER BY MIN(side.position)
  )
)
OPTIONS (description = {{ description | literal }})
