/*
Internal: the columns and layout that a table is to have, and how it differs from them. Where the options do not say how
to partition or cluster it, it stays as it is, unless the options of its last refresh did.
*/
{% import 'library/ids.sql' as ids %}
{% import 'library/tables/schemas.sql' as schemas %}
{% import 'library/whole/types.sql' as whole %}
CREATE OR REPLACE PROCEDURE `{{ library }}.read_shape`(
  p_transform_id STRING, p_table_id STRING, p_table_options JSON, p_build {{ whole.build }},
  OUT p_shape {{ whole.shape }}
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_problem STRING;

  EXECUTE IMMEDIATE CONCAT(
    FORMAT(
      '''WITH described AS (
        SELECT
          (%s) AS existing, (%s) AS new_columns, (%s) IS NOT NULL AS is_protected, table_type, ddl,
          (
            SELECT AS STRUCT MAX(column_name) AS name, MAX(data_type) AS data_type
            FROM `%s`.INFORMATION_SCHEMA.COLUMNS WHERE table_name = %T AND is_partitioning_column = 'YES'
          ) AS old_column
        FROM (
          SELECT MAX(table_type) AS table_type, MAX(ddl) AS ddl
          FROM `%s`.INFORMATION_SCHEMA.TABLES WHERE table_name = %T
        )
      )''',
      {{ schemas.table_query('p_table_id') | indent(6) }},
      {{ schemas.transform_query(library, 'p_transform_id', is_dated=false) | indent(6) }},
      {{ schemas.protected_query('p_table_id') | indent(6) }},
      {{ ids.dataset('p_table_id') }}, {{ ids.name('p_table_id') }},
      {{ ids.dataset('p_table_id') }}, {{ ids.name('p_table_id') }}
    ),
    r"""{% include 'library/whole/steps/shape.sql' %}"""
  )
  INTO p_shape, v_problem
  USING p_table_id AS table_id, p_table_options AS table_options, p_build AS build;
  IF v_problem IS NOT NULL THEN
    RAISE USING MESSAGE = v_problem;
  END IF;
END
