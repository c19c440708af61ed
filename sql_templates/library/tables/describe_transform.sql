/*
Internal: the columns of a table function. No metadata has them, so it is probed over no dates, which reads nothing.
*/
{% import 'library/types.sql' as types %}
CREATE OR REPLACE PROCEDURE `{{ library }}.describe_transform`(p_transform_id STRING, OUT p_columns {{ types.columns }})
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_type STRING;

  EXECUTE IMMEDIATE FORMAT(
    'SELECT TYPEOF((SELECT AS STRUCT * FROM %s LIMIT 0))',
    `{{ library }}.call_sql`(p_transform_id, DATE '1970-01-02', DATE '1970-01-01')
  ) INTO v_type;
  SET p_columns = `{{ library }}.struct_fields`(v_type);
END
