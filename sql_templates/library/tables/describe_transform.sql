/*
Internal: the columns of a table function.
*/
{% import 'library/tables/schemas.sql' as schemas %}
{% import 'library/types.sql' as types %}
CREATE OR REPLACE PROCEDURE `{{ library }}.describe_transform`(p_transform_id STRING, OUT p_columns {{ types.columns }})
OPTIONS (description = {{ description | literal }})
BEGIN
  EXECUTE IMMEDIATE {{ schemas.transform_query(library, 'p_transform_id') | indent(2) }} INTO p_columns;
END
