/*
Internal: a table's columns, partition column and clustering.
*/
{% import 'library/tables/schemas.sql' as schemas %}
{% import 'library/types.sql' as types %}
CREATE OR REPLACE PROCEDURE `{{ library }}.describe_table`(p_table_id STRING, OUT p_layout {{ types.layout }})
OPTIONS (description = {{ description | literal }})
BEGIN
  EXECUTE IMMEDIATE {{ schemas.table_query('p_table_id') | indent(2) }} INTO p_layout;
END
