/*
Internal: what free metadata says of a destination and its companions now.
*/
{% import 'library/types.sql' as types %}
{% import 'library/metadata/companions.sql' as companions %}
CREATE OR REPLACE PROCEDURE `{{ library }}.find_destination`(p_id STRING, OUT p_destination {{ types.destination }})
OPTIONS (description = {{ description | literal }})
BEGIN
  EXECUTE IMMEDIATE FORMAT(
    '''SELECT `{{ library }}.destination_facts`(@id, tables)
    FROM (SELECT IFNULL(ARRAY_AGG(t), []) AS tables FROM UNNEST(%s) AS t)''',
    `{{ library }}.tables_sql`({{ companions.of('p_id') }})
  )
  INTO p_destination
  USING p_id AS id;
END
