/*
Internal: the dropped columns and fields that have values in the rows that a successor takes over, with the dropped
structs that hold them.
*/
{% import 'library/tables/paths.sql' as paths %}
{% import 'library/tables/types.sql' as table_types %}
{% import 'library/types.sql' as types %}
CREATE OR REPLACE PROCEDURE `{{ library }}.find_kept_fields`(
  p_table_id STRING, p_history {{ table_types.history }}, p_fields {{ table_types.fields }},
  p_changes {{ types.changes }}, OUT p_kept {{ table_types.fields }}
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_found {{ table_types.found }};

  CALL `{{ library }}.find_rows`(
    p_table_id, p_history.date_column, p_history.date_type, p_history.condition,
    `{{ library }}.dropped_value_probes`(p_fields, p_changes), v_found
  );
  SET p_kept = ARRAY(
    SELECT f
    FROM UNNEST(p_fields) AS f WITH OFFSET AS position
    WHERE
      EXISTS (SELECT 1 FROM UNNEST(v_found.names) AS filled WHERE {{ paths.is_within('filled', 'f.path') }})
      AND LOWER(f.path) NOT IN (SELECT LOWER(c.path) FROM UNNEST(p_changes) AS c WHERE c.kind = 'fields')
    ORDER BY position
  );
END
