/*
Internal: an object or key-value array as one flat object, with a member for each leaf. Other values are unchanged.

Names have up to six parts: whatever lies deeper stays nested. Of two leaves with one name, the first is kept.

- `parent`: the value.
- `separator`: the text between the parts of a name.
*/
CREATE OR REPLACE FUNCTION `{{ library }}.files_json_flat`(parent JSON, separator STRING) RETURNS JSON
AS (
  (
    SELECT
      IF(
        COUNT(*) = 0,
        parent,
        JSON_OBJECT(
          ARRAY_AGG(name ORDER BY place1, place2, place3, place4, place5, place6),
          ARRAY_AGG(item ORDER BY place1, place2, place3, place4, place5, place6)
        )
      )
    FROM (
      -- A function cannot be recursive, so each level is a join.
      SELECT
        level1.name
{% for level in range(2, 7) %}
        || COALESCE(separator || level{{ level }}.name, '')
{% endfor %}
          AS name,
        COALESCE(level6.item, level5.item, level4.item, level3.item, level2.item, level1.item) AS item,
        place1, place2, place3, place4, place5, place6
      FROM UNNEST(`{{ library }}.files_json_entries`(parent)) AS level1 WITH OFFSET AS place1
{% for level in range(2, 7) %}
      LEFT JOIN UNNEST(`{{ library }}.files_json_entries`(level{{ level - 1 }}.item)) AS level{{ level }}
        WITH OFFSET AS place{{ level }} ON TRUE
{% endfor %}
    )
  )
)
OPTIONS (description = {{ description | literal }})
