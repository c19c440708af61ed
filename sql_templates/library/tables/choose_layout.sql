/*
Internal: the layout of a table that is about to be built. The table options come first, then the layout of the table
that it replaces, then the transform's only DATE column.
*/
{% import 'library/tables/schemas.sql' as schemas %}
{% import 'library/types.sql' as types %}
CREATE OR REPLACE PROCEDURE `{{ library }}.choose_layout`(
  p_columns {{ types.columns }}, p_table_options JSON, p_existing {{ types.layout }}, OUT p_layout {{ types.layout }}
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_expression STRING DEFAULT JSON_VALUE(p_table_options, '$.partition_expression');
  DECLARE v_name STRING DEFAULT IFNULL(
    TRIM(
      REGEXP_REPLACE(v_expression, r'(?i)^\s*(?:DATE\s*\(([^,]*)\)|\w+_TRUNC\s*\(([^,]*),\s*DAY\s*\))\s*$', r'\1\2'),
      '` '
    ),
    p_existing.date_column
  );
  DECLARE v_matches ARRAY<STRUCT<name STRING, data_type STRING, other_names STRING>> DEFAULT ARRAY(
    SELECT AS STRUCT
      c.name,
      c.data_type,
      {{ schemas.other_names(library, 'p_columns', 'c.name') | indent(6) }} AS other_names
    FROM UNNEST(p_columns) AS c
    WHERE IF(
      v_name IS NULL,
      c.data_type = 'DATE',
      LOWER(c.name) = LOWER(v_name) AND c.data_type IN ('DATE', 'DATETIME', 'TIMESTAMP')
    )
  );

  IF ARRAY_LENGTH(v_matches) != 1 THEN
    RAISE USING MESSAGE = FORMAT(
      '%s Set partition_expression in the table options to a DATE column of the transform, or to DATE(column). %s',
      IF(
        v_name IS NULL,
        'It is unclear which column to partition the table on.',
        FORMAT('The table cannot be partitioned by day on %T.', IFNULL(v_expression, v_name))
      ),
      (
        SELECT IFNULL(
          CONCAT('Its date and time columns are: ', STRING_AGG(c.name, ', '), '.'), 'It has no such column.'
        )
        FROM UNNEST(p_columns) AS c
        WHERE c.data_type IN ('DATE', 'DATETIME', 'TIMESTAMP')
      )
    );
  END IF;

  SET p_layout = STRUCT(
    p_columns AS columns,
    v_matches[OFFSET(0)].name AS date_column,
    v_matches[OFFSET(0)].data_type AS date_type,
    COALESCE(JSON_VALUE_ARRAY(p_table_options, '$.clustering_column_list'), p_existing.clustering, []) AS clustering,
    v_matches[OFFSET(0)].other_names AS insert_names,
    v_matches[OFFSET(0)].other_names AS insert_values
  );
END
