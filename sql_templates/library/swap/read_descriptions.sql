/*
Internal: the descriptions for a table's successor: first those in the table options, then the table's own.
*/
{% import 'library/ids.sql' as ids %}
{% import 'library/tables/types.sql' as table_types %}
CREATE OR REPLACE PROCEDURE `{{ library }}.read_descriptions`(
  p_table_id STRING, p_table_options JSON, OUT p_descriptions {{ table_types.descriptions }}
)
OPTIONS (description = {{ description | literal }})
BEGIN
  EXECUTE IMMEDIATE FORMAT(
    '''SELECT ARRAY(
      SELECT AS STRUCT field_path AS path, description FROM `%s`.INFORMATION_SCHEMA.COLUMN_FIELD_PATHS
      WHERE table_name = %T AND description IS NOT NULL
    )''',
    {{ ids.dataset('p_table_id') }}, {{ ids.name('p_table_id') }}
  ) INTO p_descriptions;
  SET p_descriptions = ARRAY_CONCAT(
    ARRAY(
      SELECT AS STRUCT m.key AS path, JSON_VALUE(m.value) AS description
      FROM UNNEST(`{{ library }}.json_members`(JSON_QUERY(p_table_options, '$.column_descriptions'))) AS m
      WHERE JSON_VALUE(m.value) IS NOT NULL
    ),
    p_descriptions
  );
END
