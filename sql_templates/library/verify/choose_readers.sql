/*
Internal: chooses the columns to compare, and writes the SQL that reads them on each side. To `p_left_out` it adds what
only the table has, and what the transform has and `on_schema_change: ignore` keeps from the table.
*/
{% import 'library/types.sql' as types %}
{% import 'library/tables/types.sql' as table_types %}
{% import 'library/verify/types.sql' as verify_types with context %}
CREATE OR REPLACE PROCEDURE `{{ library }}.choose_readers`(
  p_layout {{ types.layout }}, p_columns {{ types.columns }}, p_policy STRING, p_left_out {{ verify_types.left_out }},
  OUT p_readers {{ verify_types.readers }}
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_stored {{ table_types.fields }} DEFAULT `{{ library }}.flat_fields`(p_layout.columns);
  DECLARE v_built {{ table_types.fields }} DEFAULT `{{ library }}.flat_fields`(p_columns);
  DECLARE v_left_out {{ verify_types.left_out }};
  DECLARE v_names, v_float_names ARRAY<STRING>;
  DECLARE v_of_table, v_of_transform {{ table_types.column_texts }};

  SET (v_left_out, v_names, v_float_names, v_stored) = (
    SELECT AS STRUCT
      IFNULL(ARRAY_AGG(IF(reason IS NULL, NULL, STRUCT(path AS name, reason)) IGNORE NULLS ORDER BY path), [])
        AS left_out,
      ARRAY_AGG(IF(is_compared, path, NULL) IGNORE NULLS ORDER BY path) AS names,
      IFNULL(ARRAY_AGG(IF(is_compared AND is_float, path, NULL) IGNORE NULLS), []) AS float_names,
      ARRAY_AGG(IF(is_built AND data_type IS NOT NULL, STRUCT(path, data_type), NULL) IGNORE NULLS) AS stored_fields
    FROM (
      SELECT *, STRPOS(path, '.') = 0 AND reason IS NULL AS is_compared
      FROM (
        SELECT
          IFNULL(MAX(IF(side = 'table', f.path, NULL)), MAX(IF(side = 'transform', f.path, NULL))) AS path,
          MAX(IF(side = 'table', f.data_type, NULL)) AS data_type,
          COUNTIF(side = 'transform') > 0 AS is_built,
          COUNTIF(side IN ('table', 'transform') AND f.data_type = 'FLOAT64') = 2 AS is_float,
          CASE
            WHEN COUNTIF(side = 'transform') = 0 THEN 'not_in_transform'
            WHEN COUNTIF(side = 'table') = 0 AND p_policy = 'ignore' THEN 'not_in_table'
            -- The partition column is always compared, so that a row has at least one.
            WHEN LOWER(MAX(f.path)) != LOWER(p_layout.date_column) THEN MIN(f.why)
          END AS reason
        FROM (
          SELECT 'table' AS side, s.path, s.data_type, CAST(NULL AS STRING) AS why FROM UNNEST(v_stored) AS s
          UNION ALL
          SELECT 'transform' AS side, b.path, b.data_type, CAST(NULL AS STRING) AS why FROM UNNEST(v_built) AS b
          UNION ALL
          SELECT 'named' AS side, l.name AS path, '' AS data_type, l.reason AS why FROM UNNEST(p_left_out) AS l
        ) AS f
        GROUP BY LOWER(f.path)
      )
      WHERE path IS NOT NULL
    )
  );
  SET v_of_table = `{{ library }}.value_texts`(v_stored);
  SET v_of_transform = `{{ library }}.value_texts`(v_built);
  SET p_readers = STRUCT(
    v_names AS names,
    `{{ library }}.reader_sql`(v_names, v_float_names, v_of_table) AS of_table,
    `{{ library }}.reader_sql`(v_names, v_float_names, v_of_transform) AS of_transform,
    v_left_out AS left_out
  );
END
